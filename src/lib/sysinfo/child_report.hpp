// Runs child programs that may crash, hang or print, and collects what they report.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/os/clock.hpp"

namespace gwatt::sysinfo {

enum class ChildOutcome : std::uint8_t { done, crashed, timed_out, not_started };

/// What one child reported. A child writes a key and a value for each fact to descriptor 3, each
/// ended by a NUL. Its last key is `done`.
struct ChildReport {
  ChildOutcome outcome = ChildOutcome::not_started;
  /// This is a phrase such as `was killed by SIGSEGV`, or empty if the child finished.
  std::string outcome_text;
  std::vector<std::pair<std::string, std::string>> facts;
  std::string output;  ///< This is the end of what the child printed.

  /// Returns the last value with this key, or an empty string.
  [[nodiscard]] std::string fact(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view key) const;
};

/// Runs the commands in parallel. No child outlives the call, nor does anything in its process
/// group. The current directory is removed from their PYTHONPATH.
std::vector<ChildReport> run_children(const std::vector<std::vector<std::string>>& commands,
                                      os::Duration timeout);

}  // namespace gwatt::sysinfo

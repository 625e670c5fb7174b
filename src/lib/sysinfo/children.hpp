// Runs programs that may crash, hang or print, and hears what they report.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/os/clock.hpp"

namespace gwatt::sysinfo {

/// A child writes to descriptor 3 a key and a value for each fact, each ended by a NUL. Its last
/// key is `done`.
struct ChildReport {
  enum class Ending : std::uint8_t { done, crashed, timed_out, not_started };

  Ending ending = Ending::not_started;
  std::string how_it_ended;  ///< Such as `was killed by SIGSEGV`; empty if it is done.
  std::vector<std::pair<std::string, std::string>> facts;
  std::string output;  ///< The end of what it printed.

  /// The last with that key, or empty.
  [[nodiscard]] std::string fact(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view key) const;
};

/// Side by side. None outlives the call, nor does what it has started in its process group.
/// Their PYTHONPATH lacks the current folder.
std::vector<ChildReport> run_children(const std::vector<std::vector<std::string>>& commands,
                                      os::Duration timeout);

}  // namespace gwatt::sysinfo

// The exception that gwatt throws, and the kinds of failure that it can report.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gwatt {

/// The kind of a failure. The numbers are the command's exit statuses.
enum class Failure : std::uint8_t { failed = 1, usage = 2, absent = 3, no_permission = 4 };

/// A failure whose message names the cause and the remedy. The message may quote untrusted text, so
/// it must be escaped for a terminal.
class Error : public std::runtime_error {
 public:
  Error(Failure failure, const std::string& message, std::vector<std::string> details = {})
      : std::runtime_error(message), failure_(failure), details_(std::move(details)) {}

  [[nodiscard]] Failure failure() const { return failure_; }

  /// Returns the lines to show below the message.
  [[nodiscard]] const std::vector<std::string>& details() const { return details_; }

 private:
  Failure failure_;
  std::vector<std::string> details_;
};

}  // namespace gwatt

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lib/model/snapshot.hpp"

namespace gwatt {

/// Hears of the parts of a file that were skipped.
using Warn = std::function<void(const std::string&)>;

/// The snapshots in a recording or log, one at a time and in constant memory.
class LogReader {
 public:
  LogReader() = default;
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;
  virtual ~LogReader() = default;

  /// Absent at the end. Throws Error, with file, line and cause, on what it cannot read and on a
  /// log without one whole snapshot.
  virtual std::optional<Snapshot> next() = 0;
};

/// A stated limit of every log.
inline constexpr std::size_t most_gpus_in_log = 1024;

/// Whether a line is blank, a comment, or what a shell leaves in a saved terminal.
bool is_shell_noise(std::string_view line);

/// Sets the fields that follow from those that nvidia-smi gives.
void complete_logged_gpu(Gpu& logged);

}  // namespace gwatt

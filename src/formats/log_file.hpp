#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/log_reader.hpp"

namespace gwatt {

class LineReader;

/// A recording or log, whose format is told by its content.
class LogFile {
 public:
  /// `-` is standard input. Throws Error.
  LogFile(const std::string& path, Warn warn);

  /// As LogReader's.
  std::optional<Snapshot> next();

  /// From 0 to 1; absent for a pipe.
  [[nodiscard]] std::optional<double> share_read() const;

 private:
  Warn warn_;
  std::unique_ptr<LogReader> log_;
  const LineReader* lines_;  ///< They belong to `log_`.
};

}  // namespace gwatt

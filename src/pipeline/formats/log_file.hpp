// Opens a recording or a log of any format.
#pragma once

#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app {

class LogFile {
 public:
  /// `-` is standard input. Throws Error.
  LogFile(const std::string& path, Warn warn);

  /// See LogReader::next.
  std::optional<Tick> next();

  /// Returns a share from 0 to 1, or nothing for a pipe.
  [[nodiscard]] std::optional<double> share_read() const { return lines_.share_read(); }

 private:
  Warn warn_;
  LineReader lines_;
  std::unique_ptr<LogReader> log_;
};

}  // namespace gwatt::app

// The interface of a file format's reader, and the readers. To add a format, derive from LogReader,
// declare its two functions here, and name them in `open_by_content` in log_file.cpp.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pipeline/formats/io/line_reader.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Yields the snapshots of a recording or a log, one at a time and in constant memory.
class LogReader {
 public:
  /// The reader goes on from where `lines` are, and they must outlive it.
  LogReader(LineReader& lines, Warn warn) : lines_(&lines), warn_(std::move(warn)) {}
  virtual ~LogReader() = default;

  /// Returns nothing at the end. Throws Error, with file, line and cause, on what it cannot read
  /// and on a log without one whole snapshot.
  virtual std::optional<Tick> next() = 0;

 protected:
  /// Warns of a problem in that line, or else in the current one.
  void warn(const std::string& problem, std::optional<std::size_t> line = {}) const {
    warn_(lines_->locate(line.value_or(lines_->line_number()), problem));
  }

  LineReader* lines_;

 private:
  Warn warn_;
};

/// The documented limit on the GPUs in one log.
inline constexpr std::size_t max_gpus_in_log = 1024;

/// A larger number is not a reading. Every reader keeps to this limit and the next, so that any log
/// can be converted to a recording.
inline constexpr double max_reading = 1e18;

/// The last time that can be shown, in Unix seconds.
inline constexpr double max_unix_time = 1e11;

/// Returns whether a line is blank, a comment, or what a shell leaves in a saved terminal.
bool is_shell_noise(std::string_view line);

/// Sets the fields that follow from those that nvidia-smi gives.
void complete_logged_gpu(Gpu& logged);

/// Returns whether a line begins as a JSON object does.
bool starts_json_object(std::string_view line);

/// Reads gwatt's own JSON Lines, in any mixture: a recording, `gwatt top --json`, and `gwatt stat`,
/// whose first keys are those of the gpu_stat.py script.
std::unique_ptr<LogReader> read_json_log(LineReader& lines, Warn warn);

/// Returns whether most of the line's cells name fields, and one of them a reading.
bool is_stat_csv_header(std::string_view line);

/// Reads the output of `gwatt stat --csv`, from a header line on.
std::unique_ptr<LogReader> read_stat_csv(LineReader& lines, Warn warn);

bool is_tegrastats_line(std::string_view line);

/// Reads the log of a Jetson's tegrastats, of any release: one snapshot a line.
std::unique_ptr<LogReader> read_tegrastats(LineReader& lines, Warn warn);

namespace smi {
bool is_csv_header(std::string_view line);

/// Reads the rows that `nvidia-smi --query-gpu=... --format=csv` writes, from a header line on.
std::unique_ptr<LogReader> read_csv(LineReader& lines, Warn warn);
/// Reads the documents that `nvidia-smi -q -x` writes, one after another.
std::unique_ptr<LogReader> read_xml(LineReader& lines, Warn warn);
}  // namespace smi

}  // namespace gwatt::app

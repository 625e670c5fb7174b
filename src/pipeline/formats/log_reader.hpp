// The interface of a file format and its reader. To add a format, define a LogFormat in a file of
// its own, and name it in the list in find_format.cpp. A format with a row for each GPU derives
// from RowReader.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pipeline/formats/io/limits.hpp"
#include "pipeline/formats/log_options.hpp"
#include "pipeline/formats/stray_lines.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app::logs {

/// An open log, and what has been learnt of it so far.
struct LogInput : NonCopyable {
  LogInput(const std::string& path, LogOptions given, Warn warn_of)
      : lines(path, given.start.offset), options(std::move(given)), warn(std::move(warn_of)) {}

  /// Reads `text`, and warns of nothing.
  LogInput(std::in_place_t tag, std::string_view text, LogOptions given)
      : lines(tag, std::string(text)),
        options(std::move(given)),
        warn([](const auto& /*words*/) {}) {}

  /// Reads `text`, which is from the file `name`.
  LogInput(std::in_place_t tag, std::string text, std::string name, Warn warn_of)
      : lines(tag, std::move(text), std::move(name)), warn(std::move(warn_of)) {}

  /// Warns of something once, and keeps it for the summary. `words` begin in lower case.
  void note(const std::string& words, std::optional<std::size_t> line = {});

  CleanLines lines;
  StrayLines strays{lines};
  LogOptions options;
  Warn warn;
  InputRemarks remarks;
  /// The last snapshot began here, if its reader has read on since.
  std::size_t snapshot_line = 0;
  bool has_power_column = false;  ///< The column counts even if it has no value.
  std::string_view power_advice;  ///< If this is set, it replaces the format's.
};

/// Yields the snapshots of a recording or a log, one at a time and in constant memory.
class LogReader {
 public:
  /// The reader goes on from where the input's lines are, and the input must outlive it.
  explicit LogReader(LogInput& input) : input_(&input), lines_(&input.lines) {}
  virtual ~LogReader() = default;

  /// Returns nothing at the end. Throws Error, with file, line and cause, on what it cannot read
  /// and on a log without one whole snapshot.
  virtual std::optional<Tick> next() = 0;

  /// Returns CleanLines::count where the next snapshot begins, or nothing if the log has ended.
  [[nodiscard]] virtual std::optional<std::size_t> next_position() const { return lines_->count(); }

 protected:
  /// Warns of a problem in that line, or else in the current one.
  void warn(const std::string& problem, std::optional<std::size_t> line = {}) const {
    input_->warn(lines_->locate(line.value_or(lines_->line_number()), problem));
  }

  /// Throws Error if the snapshot has as many GPUs as a log may have.
  void check_room_for_gpu(std::size_t count) const;

  LogInput* input_;
  CleanLines* lines_;
};

struct LogFormat {
  /// Returns whether a log of this format can begin at that line.
  bool (*is_start)(std::string_view line, const LogOptions& options);
  std::unique_ptr<LogReader> (*open)(LogInput& input);
  /// Says how to log power. It is empty if the format always has it.
  std::string_view power_advice = {};
  /// True if the format's parts cannot be mistaken, so that any amount of text may lie between
  /// them.
  bool allows_any_text = false;
};

template <class Reader>
std::unique_ptr<LogReader> open_reader(LogInput& input) {
  return std::make_unique<Reader>(input);
}

/// Sets the fields that follow from those that a vendor's tool gives. `maker` may be empty.
void complete_logged_gpu(Gpu& logged, std::string_view maker = "nvidia");

inline void set_time(Tick& tick, LogTime time) {
  tick.snapshot.time = std::move(time.date);
  tick.elapsed = time.elapsed;
}

}  // namespace gwatt::app::logs

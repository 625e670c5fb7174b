// Reads the times in a log, whether they are dates, times of day or seconds from some start.
#pragma once

#include "pipeline/formats/io/cell.hpp"

namespace gwatt::app::logs {

struct LogTime {
  Value date;  ///< This is in Unix seconds.
  /// A clock without dates gives the seconds since its first reading.
  std::optional<double> elapsed = {};

  [[nodiscard]] std::optional<double> seconds() const { return elapsed ? elapsed : date.number(); }
};

/// Follows one series of times, across midnight and the end of summer time.
class LogClock {
 public:
  /// Reads a date and time, a time of day, or a Unix time in seconds or their thousandths. Any
  /// other number needs a `unit` of `s` or `ms`. Throws BadCell.
  LogTime read(std::string_view cell, std::string_view unit = {});

  /// Returns the time if a line has only that, as `date` or the heading of `watch` writes it. A
  /// zone's name is taken to be the local one.
  std::optional<LogTime> read_line(std::string_view line);

 private:
  LogTime since_first(double seconds);

  Value last_date_;
  std::optional<double> first_;
  double last_time_of_day_ = 0, past_days_ = 0;
};

}  // namespace gwatt::app::logs

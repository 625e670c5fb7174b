// Parses --since, --until and --last, and finds the part of a file that they choose.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "features/report/periods.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

inline constexpr double day = 86400;  ///< A day is this many seconds.

/// Returns the seconds in a text such as `90`, `90s` or `1h30m`, and nothing for any other text.
std::optional<double> parse_offset(std::string_view typed);

/// Throws Error for a file without times.
void require_times(const ClockQuality& clock);

/// The value of --since or --until.
class TimeArgument {
 public:
  /// Throws Error, naming the option and the forms that it takes.
  TimeArgument(const std::string& option, const std::string& typed);

  /// Returns the time on the clock of a file that begins at `first_time`. A time of day is its
  /// first occurrence after `after`, or else after the start. Throws Error if the argument needs
  /// dates and the file has none.
  [[nodiscard]] double in_file(double first_time, bool has_dates, double after = 0) const;

  /// Returns the time in a cluster's past. A length of time counts back from `now`, and a time of
  /// day is its last occurrence before `latest`.
  [[nodiscard]] double before(double now, double latest = HUGE_VAL) const;

  /// Makes a length of time count back from `now`, and not on from a file's start.
  void count_back_from(double now);

  [[nodiscard]] bool is_time_of_day() const { return form_ == Form::time_of_day; }

 private:
  enum class Form : std::uint8_t { offset, number, date, time_of_day };

  std::string option_;
  std::string typed_;
  Form form_ = Form::date;
  double seconds_ = 0;
};

/// A part of a file.
struct FileRange {
  std::optional<TimeArgument> since, until;
  std::optional<double> last;  ///< This length is in seconds.

  [[nodiscard]] bool is_whole() const { return !since && !until && !last; }

  /// Returns whether `within` needs the file's real end.
  [[nodiscard]] bool needs_end() const;

  /// Times of day mean their last occurrence in the file. Throws Error.
  [[nodiscard]] Period within(const Period& file, bool has_dates) const;
};

}  // namespace gwatt::app

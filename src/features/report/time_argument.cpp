#include "features/report/time_argument.hpp"

#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

constexpr double max_offset_seconds = 1e8;

std::optional<double> parse_date(const std::string& typed) {
  try {
    return logs::read_timestamp(text::contains(typed, ":") ? typed : typed + " 00:00:00").number();
  } catch (const logs::BadCell&) {
    return std::nullopt;
  }
}

std::optional<double> on_day_of(double time, const std::string& time_of_day) {
  return parse_date(local_time(time).substr(0, 11) + time_of_day);
}

}  // namespace

std::optional<double> parse_offset(std::string_view typed) {
  using Suffix = std::pair<std::string_view, double>;
  constexpr auto units = std::to_array<Suffix>(
      {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", day}, {"w", 7 * day}});
  if (typed.starts_with('+')) typed.remove_prefix(1);
  std::optional<double> seconds;
  while (!typed.empty()) {
    const std::size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
    const std::size_t end = std::min(typed.find_first_of("0123456789.", digits), typed.size());
    const auto number = text::parse_number(typed.substr(0, digits));
    const std::string_view name = text::trim(typed.substr(digits, end - digits));
    const auto* const unit = find_by(units, name.empty() && !seconds ? "s" : name, &Suffix::first);
    if (!number || unit == nullptr) return std::nullopt;
    seconds = seconds.value_or(0) + *number * unit->second;
    typed.remove_prefix(end);
  }
  return seconds;
}

void require_times(const ClockQuality& clock) {
  if (clock.has_seconds) return;
  throw Error(Failure::usage,
              "the file has no times. Give the seconds between its samples with --interval");
}

TimeArgument::TimeArgument(const std::string& option, const std::string& typed)
    : option_(option), typed_(text::trim(typed)) {
  std::optional<double> seconds = parse_offset(typed_);
  if (seconds) {
    form_ = !typed_.starts_with('+') && text::parse_number(typed_) ? Form::number : Form::offset;
  } else if (typed_.find(':') <= 2) {
    form_ = Form::time_of_day;
    seconds = on_day_of(1e9, typed_);
  } else {
    seconds = parse_date(typed_);
  }
  if (!seconds) {
    throw Error(Failure::usage,
                option + " '" + typed + "' is no time. Give a length (90s, 1h30m, 7d), " +
                    "a time of day (14:30), a date " + "(2026-05-17 14:30:05), or Unix seconds");
  }
  seconds_ = *seconds;
}

double TimeArgument::in_file(double first_time, bool has_dates, double after) const {
  const bool is_unix_time = seconds_ >= std::min(max_offset_seconds, first_time) && has_dates;
  if (form_ == Form::offset || (form_ == Form::number && !is_unix_time))
    return first_time + seconds_;
  if (!has_dates) {
    throw Error(Failure::usage,
                "the file has no dates. Give " + option_ + " from its start, as 90s");
  }
  if (form_ != Form::time_of_day) return seconds_;
  // An earlier time of day means the next day, unless it is within an hour of the file's start.
  const double from = std::max(first_time, after);
  const double same_day = on_day_of(from, typed_).value_or(from);
  return same_day >= from - 3600 ? same_day : on_day_of(from + day, typed_).value_or(from);
}

double TimeArgument::before(double now, double latest) const {
  if (form_ == Form::offset || (form_ == Form::number && seconds_ < max_offset_seconds))
    return now - seconds_;
  if (form_ != Form::time_of_day) return seconds_;
  latest = std::min(latest, now);
  const double same_day = on_day_of(latest, typed_).value_or(latest);
  return same_day < latest ? same_day : on_day_of(latest - day, typed_).value_or(latest);
}

void TimeArgument::count_back_from(double now) {
  if (form_ == Form::time_of_day) return;
  seconds_ = before(now);
  form_ = Form::date;
}

bool FileRange::needs_end() const {
  return last || (since ? since->is_time_of_day() : until && until->is_time_of_day());
}

Period FileRange::within(const Period& file, bool has_dates) const {
  if (last) return {file.end - *last, HUGE_VAL};
  const auto latest = [&](const TimeArgument& argument, double bound) {
    return argument.before(bound + 1e-3);
  };
  Period range{since ? since->in_file(file.begin, has_dates) : -HUGE_VAL, HUGE_VAL};
  if (until) range.end = until->in_file(file.begin, has_dates, range.begin);
  if (needs_end() && until) {
    // The range is the last one that ends within the file, or else the first.
    if (until->is_time_of_day() && latest(*until, file.end) > file.begin)
      range.end = latest(*until, file.end);
    if (since) range.begin = since->before(range.end);
  } else if (needs_end() && since) {
    range.begin = std::max(range.begin, latest(*since, file.end - 1));
  }
  if (range.begin >= range.end) throw Error(Failure::usage, "--since must be before --until");
  return range;
}

}  // namespace gwatt::app

#include "cli/moment.hpp"

#include <algorithm>

#include "cli/numbers.hpp"
#include "formats/smi_cell.hpp"
#include "formats/timestamp.hpp"
#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"
#include "views/cells.hpp"

namespace gwatt::cli {
namespace {

constexpr double longest_offset = 1e8;

std::optional<double> parse_date(const std::string& typed) {
  try {
    return smi::read_timestamp(text::contains(typed, ":") ? typed : typed + " 00:00:00").number();
  } catch (const smi::BadCell&) {
    return std::nullopt;
  }
}

std::optional<double> on_day_of(double time, const std::string& time_of_day) {
  return parse_date(views::local_time(time).substr(0, 11) + time_of_day);
}

}  // namespace

Moment::Moment(const std::string& option, const std::string& typed)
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

double Moment::in_file(double first_time, bool has_dates, double after) const {
  const bool is_unix_time = seconds_ >= std::min(longest_offset, first_time) && has_dates;
  if (form_ == Form::offset || (form_ == Form::number && !is_unix_time))
    return first_time + seconds_;
  if (!has_dates) {
    throw Error(Failure::usage,
                "the file has no dates. Give " + option_ + " from its start, as 90s");
  }
  if (form_ != Form::time_of_day) return seconds_;
  // A file that begins in the evening means the next morning, but not a minute before its start.
  const double from = std::max(first_time, after);
  const double same_day = on_day_of(from, typed_).value_or(from);
  return same_day >= from - 3600 ? same_day : on_day_of(from + day, typed_).value_or(from);
}

double Moment::before(double now, double latest) const {
  if (form_ == Form::offset || (form_ == Form::number && seconds_ < longest_offset))
    return now - seconds_;
  if (form_ != Form::time_of_day) return seconds_;
  latest = std::min(latest, now);
  const double same_day = on_day_of(latest, typed_).value_or(latest);
  return same_day < latest ? same_day : on_day_of(latest - day, typed_).value_or(latest);
}

bool FileRange::needs_end() const {
  return last || (since ? since->is_time_of_day() : until && until->is_time_of_day());
}

analysis::Period FileRange::within(const analysis::Period& file, bool has_dates) const {
  if (last) return {file.end - *last, HUGE_VAL};
  const auto latest = [&](const Moment& moment, double bound) {
    return moment.before(bound + 1e-3);
  };
  analysis::Period range{since ? since->in_file(file.begin, has_dates) : -HUGE_VAL, HUGE_VAL};
  if (until) range.end = until->in_file(file.begin, has_dates, range.begin);
  if (needs_end() && until) {
    // The last that ends within the file, or else the first.
    if (until->is_time_of_day() && latest(*until, file.end) > file.begin)
      range.end = latest(*until, file.end);
    if (since) range.begin = since->before(range.end);
  } else if (needs_end() && since) {
    range.begin = std::max(range.begin, latest(*since, file.end - 1));
  }
  if (range.begin >= range.end) throw Error(Failure::usage, "--since must be before --until");
  return range;
}

}  // namespace gwatt::cli

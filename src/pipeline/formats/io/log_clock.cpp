#include "pipeline/formats/io/log_clock.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {
namespace {

constexpr double seconds_a_day = 86400;

std::optional<double> as_unix_seconds(double number) {
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (number > 1e9 * per_second && number < 1e10 * per_second) return number / per_second;
  }
  return std::nullopt;
}

bool is_zone_name(std::string_view word) {
  return word.size() >= 3 && word.size() <= 5 && word != "UTC" && word != "GMT" &&
         word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos;
}

}  // namespace

LogTime LogClock::read(std::string_view cell, std::string_view unit) {
  cell = text::trim(cell);
  if (const auto number = text::parse_number(cell)) {
    if (const auto seconds = as_unix_seconds(*number)) return {*seconds};
    for (const auto& [name, seconds] : {std::pair{"s", 1.0}, {"ms", 1e-3}, {"min", 60.0}}) {
      if (unit == name && std::abs(*number) < 1e9) return since_first(*number * seconds);
    }
  }
  const std::optional<double> time_of_day = read_time_of_day(cell);
  if (!time_of_day) return {last_date_ = read_timestamp(cell, last_date_)};
  if (*time_of_day + seconds_a_day / 2 < std::exchange(last_time_of_day_, *time_of_day))
    ++past_days_;
  return since_first(past_days_ * seconds_a_day + *time_of_day);
}

std::optional<LogTime> LogClock::read_line(std::string_view line) {
  constexpr std::size_t ctime_length = 24, max_length = 100;
  constexpr std::string_view decoration = " \t=-#*[]()<>:";
  line = text::trim(line);
  if (line.starts_with("Every ") && line.size() > ctime_length)
    line = line.substr(line.size() - ctime_length);
  line = line.substr(0, line.find_last_not_of(decoration) + 1);
  line.remove_prefix(std::min(line.find_first_not_of(decoration), line.size()));
  const bool has_time =
      line.find_first_of("0123456789") < line.rfind(':') && text::contains(line, ":");
  if (line.size() > max_length ||
      (!has_time && !as_unix_seconds(text::parse_number(line).value_or(0))))
    return std::nullopt;
  // A label such as `Time:` may come first.
  if (const std::size_t label = line.substr(0, line.find_first_of("0123456789")).rfind(':');
      label != std::string_view::npos && !read_time_of_day(line.substr(label + 1)))
    line.remove_prefix(label + 1);
  std::string words;
  for (const std::string_view word : text::words(line)) {
    if (!is_zone_name(word) || !text::contains(words, ":")) words.append(word) += ' ';
  }
  try {
    const LogTime time = read(words);
    return time.seconds() ? std::optional(time) : std::nullopt;
  } catch (const BadCell&) {
    return std::nullopt;
  }
}

LogTime LogClock::since_first(double seconds) {
  if (!first_) first_ = seconds;
  return {{}, std::round((seconds - *first_) * 1e6) / 1e6};
}

}  // namespace gwatt::app::logs

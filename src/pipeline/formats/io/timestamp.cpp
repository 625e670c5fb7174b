#include "pipeline/formats/io/cell.hpp"

#include <chrono>
#include <cstring>
#include <ctime>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/limits.hpp"

namespace gwatt::app::logs {
namespace {

constexpr const char* digits = "0123456789";
constexpr std::string_view remedy = "Write times like 2026/07/14 08:12:53.353";

[[noreturn]] void refuse_timestamp(std::string_view cell) {
  throw BadCell(cell, "is not a date and time. " + std::string(remedy));
}

// Moves `text` past what matches the format, if that does.
bool take_fields(const char*& text, const char* format, std::tm& fields) {
  std::tm tried = fields;
  const char* const rest = strptime(text, format, &tried);
  if (rest == nullptr) return false;
  fields = tried;
  text = rest;
  return true;
}

struct TimeOfDay {
  std::tm fields{};
  double fraction = 0;
  bool has_zone = false;
};

// Consumes "08:12:53.353 pm +02:00", of which hours and minutes are required.
std::optional<TimeOfDay> take_time_of_day(const char*& text) {
  TimeOfDay time;
  std::tm& fields = time.fields;
  if (!take_fields(text, "%H:%M", fields)) return std::nullopt;
  if (take_fields(text, ":%S", fields) && (*text == '.' || *text == ',')) {
    const std::size_t count = std::strspn(++text, digits);
    time.fraction = text::parse_number("0." + std::string(text, count) + "0").value_or(0);
    text += count;
  }
  if (take_fields(text, " am", fields)) fields.tm_hour %= 12;
  if (take_fields(text, " pm", fields)) fields.tm_hour = fields.tm_hour % 12 + 12;
  for (const char* const zone : {" z", " utc", " gmt"})
    time.has_zone = take_fields(text, zone, fields) || time.has_zone;
  take_fields(text, " ", fields);
  if (*text == '+' || *text == '-') {
    // strptime wants two digits for the hours and, before glibc 2.23, no colon.
    std::string offset(text, 1 + std::strspn(text + 1, "0123456789:"));
    text += offset.size();
    std::erase(offset, ':');
    const char* rest = offset.insert(1, offset.size() % 2 == 0 ? "0" : "").c_str();
    if (!take_fields(rest, "%z", fields) || *rest != '\0') return std::nullopt;
    time.has_zone = true;
  }
  const bool is_valid = fields.tm_sec <= 60 && std::abs(fields.tm_gmtoff) <= 14L * 3600 &&
                        (std::strspn(text, digits) == 0 || text[-1] == ' ');
  return is_valid ? std::optional(time) : std::nullopt;
}

// The numbers and the month's name, with a space before each. A weekday may be in any language.
std::string date_words(std::string_view text) {
  std::string words;
  while (!text.empty()) {
    const bool is_number = text::contains(digits, text.substr(0, 1));
    const std::string word(
        text.substr(0, text.find_first_not_of(is_number ? digits : "abcdefghijklmnopqrstuvwxyz")));
    std::tm unused{};
    if (is_number || (word.size() >= 3 && strptime(word.c_str(), "%b", &unused) != nullptr))
      words.append(" ").append(word, 0, is_number ? word.size() : 3);
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return words;
}

void read_date(std::string_view text, std::string_view cell, std::tm& fields) {
  std::string words = date_words(text);
  if (words.size() == 9 && words.rfind(' ') == 0) words.insert(7, " ").insert(5, " ");  // 20260317
  std::optional<std::chrono::year_month_day> found;
  for (const char* const format :
       {" %Y %m %d", " %Y %b %d", " %d %b %Y", " %b %d %Y", " %d %m %Y", " %m %d %Y"}) {
    const char* rest = words.c_str();
    std::tm tried = fields;
    if (!take_fields(rest, format, tried) || *rest != '\0' || text::split(words, ' ').size() != 4)
      continue;
    if (std::string_view(format).ends_with('Y') && tried.tm_year < 100 - 1900)
      tried.tm_year += 2000;
    const auto date = std::chrono::year(tried.tm_year + 1900) / (tried.tm_mon + 1) / tried.tm_mday;
    if (!date.ok() || tried.tm_year < 70) continue;
    if (found && found != date)
      throw BadCell(cell, "could have the day or the month first. " + std::string(remedy));
    found = date;
    fields = tried;
    // Only a date with dots is sure to have its day before its month.
    if (std::string_view(format) != " %d %m %Y" || text::contains(text, ".")) break;
  }
  if (!found) refuse_timestamp(cell);
}

double unix_seconds_of(TimeOfDay time, const Value& previous) {
  const auto offset = static_cast<double>(time.fields.tm_gmtoff);
  const double seconds = std::exchange(time.fields.tm_sec, 0) + time.fraction;
  if (time.has_zone) return static_cast<double>(timegm(&time.fields)) - offset + seconds;
  // mktime is not used, since it takes 30 µs to find that a zone has no summer time.
  const auto offset_at = [](std::time_t when) {
    std::tm local{};
    return localtime_r(&when, &local) != nullptr ? local.tm_gmtoff : 0;
  };
  constexpr std::time_t one_day = 86400;
  const std::time_t wall = timegm(&time.fields);
  const std::time_t earlier = wall - offset_at(wall - one_day),
                    later = wall - offset_at(wall + one_day);
  if (earlier == later) return static_cast<double>(earlier) + seconds;
  const auto is_valid = [&](std::time_t minute) { return minute + offset_at(minute) == wall; };
  // Within the repeated hour both readings are valid: take the first that does not go back.
  const bool goes_back = static_cast<double>(earlier) + 60 <= previous.number_or(0);
  return static_cast<double>(is_valid(later) && (goes_back || !is_valid(earlier)) ? later
                                                                                  : earlier) +
         seconds;
}

}  // namespace

std::optional<double> read_time_of_day(std::string_view cell) {
  cell = text::trim(cell);
  // A spreadsheet's `12:53.4` has minutes and seconds.
  const bool has_hours = std::ranges::count(cell, ':') == 2 || cell.ends_with('M');
  if (cell.find(':') > 2 || cell.size() > 30 || !has_hours) return std::nullopt;
  const std::string lowered = text::with_plain_spaces(text::lower(cell));
  const char* rest = lowered.c_str();
  const std::optional<TimeOfDay> time = take_time_of_day(rest);
  if (!time || *rest != '\0') return std::nullopt;
  return (time->fields.tm_hour * 60 + time->fields.tm_min) * 60 + time->fields.tm_sec +
         time->fraction;
}

Value read_timestamp(std::string_view cell, const Value& previous) {
  cell = text::trim(cell);
  if (const auto reason = absence_in(cell)) return *reason;
  const double unix_seconds = text::parse_number(cell).value_or(0);
  if (unix_seconds > 1e9 && unix_seconds < 1e10) return unix_seconds;
  if (cell.size() > 100) refuse_timestamp(cell);

  const std::string lowered = text::with_plain_spaces(text::lower(cell));
  const std::size_t colon = lowered.find(':');
  if (colon == std::string::npos || colon == 0) refuse_timestamp(cell);
  const std::size_t start = lowered.find_last_not_of(digits, colon - 1) + 1;
  const char* rest = lowered.c_str() + start;
  std::optional<TimeOfDay> time = take_time_of_day(rest);
  // A zone's name could mean any offset. C's ctime puts the year here.
  if (!time || rest + std::strspn(rest, " 0123456789") != lowered.c_str() + lowered.size())
    refuse_timestamp(cell);
  read_date(lowered.substr(0, start) + " " + rest, cell, time->fields);

  const double seconds = unix_seconds_of(*time, previous);
  if (seconds > max_unix_time) refuse_timestamp(cell);
  // A board without a battery starts in 1970, which east of Greenwich is before Unix time.
  return range_checked(rounded(seconds, 1000), 0, max_unix_time);
}

}  // namespace gwatt::app::logs

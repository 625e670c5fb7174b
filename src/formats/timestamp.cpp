#include "formats/timestamp.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "formats/ranges.hpp"
#include "formats/smi_cell.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::smi {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view remedy = "Write times like 2026/07/14 08:12:53.353";

struct TimeOfDay {
  int hour = 0;
  int minute = 0;
  double second = 0;
  std::optional<int> utc_offset_minutes;
};

[[noreturn]] void refuse(std::string_view cell) {
  throw BadCell(cell, "is not a date and time. " + std::string(remedy));
}

std::string_view take_run(std::string_view& text, std::string_view of) {
  const std::string_view run = text.substr(0, text.find_first_not_of(of));
  text.remove_prefix(run.size());
  return run;
}

bool take_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

std::optional<int> take_zone(std::string_view& text) {
  const bool utc = take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt");
  if (!text.starts_with('+') && !text.starts_with('-'))
    return utc ? std::optional(0) : std::nullopt;
  const int sign = text.front() == '-' ? -1 : 1;
  std::string_view rest = text.substr(1);
  std::string offset(take_run(rest, "0123456789:"));
  std::erase(offset, ':');
  if (offset.size() <= 2) offset += "00";
  const int number = text::parse_integer<short>(offset).value_or(9999);
  // What is no offset stays in the text, which is then refused.
  if (offset.size() < 3 || number > 1400 || number % 100 > 59) return std::nullopt;
  text = rest;
  return sign * (number / 100 * 60 + number % 100);
}

// Consumes "08:12:53.353 pm +02:00", of which hours and minutes are required.
std::optional<TimeOfDay> take_time_of_day(std::string_view& text) {
  TimeOfDay time;
  time.hour = text::parse_integer<int>(take_run(text, digits)).value_or(99);
  take_word(text, ":");
  time.minute = text::parse_integer<int>(take_run(text, digits)).value_or(99);
  if (take_word(text, ":")) {
    std::string seconds(take_run(text, "0123456789.,"));
    std::ranges::replace(seconds, ',', '.');
    time.second = text::parse_number(seconds).value_or(99);
  }
  if (time.hour > 23 || time.minute > 59 || time.second >= 61) return std::nullopt;
  take_run(text, " ");
  if (take_word(text, "am")) time.hour %= 12;
  if (take_word(text, "pm")) time.hour = time.hour % 12 + 12;
  take_run(text, " ");
  time.utc_offset_minutes = take_zone(text);
  return time;
}

std::chrono::year_month_day read_date(std::string_view text, std::string_view cell) {
  static constexpr std::array<std::string_view, 12> months{
      "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
  const bool dotted = text::contains(text, ".");
  std::vector<unsigned> numbers;
  std::optional<unsigned> named_month;
  while (!text.empty()) {
    const std::string_view word = take_run(text, "abcdefghijklmnopqrstuvwxyz");
    if (const auto* month = std::ranges::find(months, word.substr(0, 3)); month != months.end()) {
      named_month = static_cast<unsigned>(month - months.begin()) + 1;
    }
    const std::string_view number = take_run(text, digits);
    if (!number.empty()) numbers.push_back(text::parse_integer<unsigned short>(number).value_or(0));
    if (word.empty() && number.empty()) text.remove_prefix(1);
  }
  if (named_month && numbers.size() == 2) numbers.insert(numbers.begin() + 1, *named_month);
  if (numbers.size() != 3) refuse(cell);
  if (numbers[0] <= 31) {  // The year is last.
    const bool day_first = named_month || dotted || numbers[0] > 12;
    if (!day_first && numbers[1] <= 12 && numbers[0] != numbers[1]) {
      throw BadCell(cell, "could have the day or the month first. " + std::string(remedy));
    }
    if (!day_first) std::swap(numbers[0], numbers[1]);
    std::swap(numbers[0], numbers[2]);
    if (numbers[0] < 100) numbers[0] += 2000;
  }
  if (numbers[0] < 1970 || numbers[0] > 9999 || numbers[1] > 12 || numbers[2] > 31) refuse(cell);
  return {std::chrono::year(static_cast<int>(numbers[0])), std::chrono::month(numbers[1]),
          std::chrono::day(numbers[2])};
}

double unix_minute(std::tm fields, const TimeOfDay& time, const Value& previous) {
  if (time.utc_offset_minutes) {
    return static_cast<double>(timegm(&fields)) - 60.0 * *time.utc_offset_minutes;
  }
  // Within the repeated hour both readings are valid: take the first that does not go back.
  double best = -1;
  for (const int summer : {1, 0}) {
    std::tm tried = fields;
    tried.tm_isdst = summer;
    const auto seconds = static_cast<double>(std::mktime(&tried));
    if (tried.tm_isdst != summer) continue;
    if (best < 0 || best + 60 <= previous.number().value_or(0)) best = seconds;
  }
  fields.tm_isdst = -1;
  return best >= 0 ? best : static_cast<double>(std::mktime(&fields));
}

}  // namespace

Value read_timestamp(std::string_view cell, const Value& previous) {
  cell = text::trim(cell);
  if (const auto reason = absence_in(cell)) return *reason;
  const double unix_seconds = text::parse_number(cell).value_or(0);
  if (unix_seconds > 1e9 && unix_seconds < 1e10) return unix_seconds;

  if (cell.size() > 100) refuse(cell);
  const std::string lowered = text::with_plain_spaces(text::lower(cell));
  const std::size_t colon = lowered.find(':');
  if (colon == std::string::npos || colon == 0) refuse(cell);
  const std::size_t start = lowered.find_last_not_of(digits, colon - 1) + 1;
  std::string_view rest = std::string_view(lowered).substr(start);
  const std::optional<TimeOfDay> time = take_time_of_day(rest);
  // A zone's name could mean any offset. C's ctime puts the year here.
  if (!time || rest.find_first_not_of(" 0123456789") != std::string_view::npos) refuse(cell);
  const auto date = read_date(lowered.substr(0, start) + " " + std::string(rest), cell);
  if (!date.ok()) refuse(cell);

  std::tm fields{};
  fields.tm_year = static_cast<int>(date.year()) - 1900;
  fields.tm_mon = static_cast<int>(static_cast<unsigned>(date.month())) - 1;
  fields.tm_mday = static_cast<int>(static_cast<unsigned>(date.day()));
  fields.tm_hour = time->hour;
  fields.tm_min = time->minute;
  const double seconds = unix_minute(fields, *time, previous) + time->second;
  if (seconds > latest_time) refuse(cell);
  // A board without a battery starts in 1970, which east of Greenwich is before Unix time.
  return range_checked(rounded(seconds, 1000), 0, latest_time);
}

}  // namespace gwatt::smi

#include "render/cells.hpp"

#include <ctime>

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

Line absent_cell(const Value& value) {
  return value.reason() == Reason::unsupported ? Line("-", Tone::faint) : Line("?", Tone::warning);
}

Line cell(const Value& value, std::string_view suffix, Tone tone) {
  if (const auto number = value.number()) {
    return {text::format_number(std::round(*number)) + std::string(suffix), tone};
  }
  return value.present() ? Line(*value.text(), tone) : absent_cell(value);
}

Line amount_cell(const Value& value, std::string (*words)(double)) {
  const auto number = value.number();
  return number ? Line(words(*number)) : absent_cell(value);
}

Line gauge_cell(const Value& value, bool is_latency) {
  const auto number = value.number();
  if (!number || (!is_latency && *number == std::round(*number) && std::abs(*number) < 1e15))
    return cell(value);
  if (is_latency) return {text::duration(*number)};
  if (std::abs(*number) >= 0.01 && std::abs(*number) < 1e15) return {text::three_digits(*number)};
  std::array<char, 32> digits{};
  const auto end =
      std::to_chars(digits.begin(), digits.end(), *number, std::chars_format::general, 3);
  return {std::string_view(digits.begin(), end.ptr)};
}

Line joules_cell(const Value& joules) {
  return amount_cell(joules, [](double amount) { return text::with_si_prefix(amount, "J"); });
}

Tone tone_for(const Value& value, double warning, double alarm) {
  if (value.number() >= alarm) return Tone::alarm;
  return value.number() >= warning ? Tone::warning : Tone::plain;
}

Value percent_of(const Value& part, const Value& whole) {
  const auto numerator = part.number();
  const auto denominator = whole.number();
  return numerator && denominator ? Value(100 * *numerator / *denominator) : Value();
}

Line bar(const Value& percent, std::size_t width, Tone tone, const Display& display,
         std::string_view mark) {
  const auto share = percent.number();
  if (!share) return {};
  const double cells =
      std::round(std::clamp(*share, 0.0, 100.0) / 100 * static_cast<double>(width));
  // From 1 % on, at least one cell is filled.
  const std::size_t filled =
      std::min(static_cast<std::size_t>(std::max(cells, *share >= 1 ? 1.0 : 0.0)), width);
  std::string full;
  std::string empty;
  for (std::size_t i = 0; i < width; ++i) {
    (i < filled ? full : empty) += i < filled ? display.pick(mark, "#") : display.pick("·", ".");
  }
  return Line().add_marks(full, filled, tone).add_marks(empty, width - filled, Tone::faint);
}

std::string scope_remark(const Value& scope) {
  if (scope.text_or("") == "shared") return "its power sensor covers the CPU or SoC too";
  return scope.text_or("") == "board" ? "its power is the whole board's" : "";
}

std::string local_time(double unix_seconds) {
  const auto seconds = static_cast<std::time_t>(unix_seconds);
  std::tm fields{};
  std::array<char, 32> text{};
  localtime_r(&seconds, &fields);
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &fields)};
}

std::string in_words(Reason reason) {
  std::string words(name_of(reason));
  std::ranges::replace(words, '_', ' ');
  return words;
}

}  // namespace gwatt::app

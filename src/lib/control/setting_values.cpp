#include "lib/control/setting_values.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

// People write 921 or 922 for 921.6 MHz.
constexpr double rounding = 0.999;

std::string word_for(std::optional<double> number) {
  return number ? text::format_number(*number) : "-";
}

}  // namespace

std::string with_unit(SettingKind kind, double value) {
  return text::format_number(value).append(" ").append(info_of(kind).unit);
}

std::string snap_notice(SettingKind kind, double wanted, double nearest) {
  return "the nearest " + std::string(info_of(kind).title) + " to " + with_unit(kind, wanted) +
         " is " + with_unit(kind, nearest);
}

std::string values_text(const SettingValues& values) {
  std::vector<std::string> words;
  for (const auto& [kind, value] : values) {
    words.push_back(std::string(info_of(kind).name) + "=" + text::format_number(value));
  }
  return text::join(words, " ");
}

std::optional<SettingValues> parse_values(std::string_view text) {
  SettingValues values;
  for (const std::string_view word : text::words(text)) {
    const std::vector<std::string_view> parts = text::split(word, '=');
    const SettingInfo* const info = find_by(setting_table, parts.front(), &SettingInfo::name);
    const auto value = text::parse_number(parts.back());
    if (parts.size() != 2 || info == nullptr || !value ||
        !values.emplace(info->kind, *value).second) {
      return std::nullopt;
    }
  }
  return values;
}

std::string describe_values(const SettingValues& values) {
  std::vector<std::string> parts;
  for (const auto& [kind, value] : values) {
    parts.push_back(std::string(info_of(kind).title) + " " + with_unit(kind, value));
  }
  return parts.empty() ? "its usual settings" : text::join(parts, ", ");
}

AllowedValues AllowedValues::of_steps(std::vector<double> steps) {
  std::erase_if(steps, [](double step) { return step <= 0; });
  if (steps.empty()) throw Error(Failure::usage, "the driver lists no values for it");
  std::ranges::sort(steps);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
  return {steps.front(), steps.back(), steps, std::nullopt};
}

std::vector<double> AllowedValues::allowed_steps() const {
  std::vector<double> allowed = steps;
  // Linux 5.10 keeps a limit in kHz, so the cap may read a little below its step.
  while (cap && allowed.size() > 1 && allowed.back() > *cap + 0.001) allowed.pop_back();
  return allowed;
}

double AllowedValues::snap(SettingKind kind, double wanted) const {
  const std::string asked =
      "a " + std::string(info_of(kind).title) + " of " + with_unit(kind, wanted);
  const bool is_in_range = wanted > 0 && wanted >= min - rounding && wanted <= max + rounding;
  if (!is_in_range) {
    throw Error(Failure::usage, asked + " is out of range. Choose " + text::format_number(min) +
                                    " to " + with_unit(kind, cap.value_or(max)));
  }
  const double highest = cap.value_or(max);
  if (wanted > highest + rounding && kind == SettingKind::power_limit) {
    throw Error(Failure::absent, asked + " is above the " + with_unit(kind, highest) +
                                     " in force. Choose less. Only root can raise it, with "
                                     "--override");
  }
  if (wanted > highest + rounding) {
    throw Error(Failure::usage, asked + " is above the power mode's cap of " +
                                    with_unit(kind, highest) +
                                    ". Choose less, or another mode with nvpmodel");
  }
  if (steps.empty()) return std::max(std::min(std::round(wanted), highest), min);
  return std::ranges::min(allowed_steps(), {},
                          [&](double step) { return std::abs(step - wanted); });
}

std::string SettingState::text() const {
  const std::string now = word_for(actual.number());
  if (!choices) return now + " none " + std::to_string(static_cast<int>(failure)) + " " + problem;
  std::vector<std::string> words{now, word_for(choices->min), word_for(choices->max),
                                 word_for(choices->cap)};
  for (const double step : choices->steps) words.push_back(word_for(step));
  return text::join(words, " ");
}

SettingState SettingState::parse(std::string_view line) {
  const std::vector<std::string_view> words = text::words(line);
  if (words.size() < 4) throw Error(Failure::failed, "gwatt-guard's answer is garbled");
  const auto number = [&](std::size_t position) { return text::parse_number(words[position]); };
  SettingState state;
  if (const auto now = number(0)) state.actual = *now;
  if (words[1] == "none") {
    state.failure = static_cast<Failure>(std::clamp(number(2).value_or(1), 1.0, 4.0));
    state.problem = line.substr(static_cast<std::size_t>(words[3].begin() - line.begin()));
    return state;
  }
  AllowedValues choices{number(1).value_or(0), number(2).value_or(0), {}, number(3)};
  for (std::size_t position = 4; position < words.size(); ++position) {
    choices.steps.push_back(number(position).value_or(0));
  }
  state.choices = std::move(choices);
  return state;
}

}  // namespace gwatt::control

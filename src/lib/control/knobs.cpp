#include "lib/control/knobs.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

// People write 921 or 922 for 921.6 MHz.
constexpr double rounding = 0.999;

std::optional<Knob> knob_named(std::string_view name) {
  const auto* const found = std::ranges::find(knobs, name, &KnobInfo::name);
  return found != knobs.end() ? std::optional(found->knob) : std::nullopt;
}

std::string word_for(std::optional<double> number) {
  return number ? text::format_number(*number) : "-";
}

}  // namespace

std::string with_unit(Knob knob, double value) {
  return text::format_number(value).append(" ").append(info_of(knob).unit);
}

std::string snap_notice(Knob knob, double wanted, double nearest) {
  return "the nearest " + std::string(info_of(knob).title) + " to " + with_unit(knob, wanted) +
         " is " + with_unit(knob, nearest);
}

std::string values_text(const Values& values) {
  std::vector<std::string> words;
  for (const auto& [knob, value] : values) {
    words.push_back(std::string(info_of(knob).name) + "=" + text::format_number(value));
  }
  return text::join(words, " ");
}

std::optional<Values> parse_values(std::string_view text) {
  Values values;
  for (const std::string_view word : text::words(text)) {
    const std::vector<std::string_view> parts = text::split(word, '=');
    const auto knob = knob_named(parts.front());
    const auto value = text::parse_number(parts.back());
    if (parts.size() != 2 || !knob || !value || !values.emplace(*knob, *value).second) {
      return std::nullopt;
    }
  }
  return values;
}

std::string values_in_words(const Values& values) {
  std::vector<std::string> parts;
  for (const auto& [knob, value] : values) {
    parts.push_back(std::string(info_of(knob).title) + " " + with_unit(knob, value));
  }
  return parts.empty() ? "its usual settings" : text::join(parts, ", ");
}

Choices Choices::of_steps(std::vector<double> steps) {
  std::erase_if(steps, [](double step) { return step <= 0; });
  if (steps.empty()) throw Error(Failure::usage, "the driver lists no values for it");
  std::ranges::sort(steps);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
  return {steps.front(), steps.back(), steps, std::nullopt};
}

std::vector<double> Choices::allowed_steps() const {
  std::vector<double> allowed = steps;
  // Linux 5.10 keeps a limit in kHz, so the cap may read a little below its step.
  while (cap && allowed.size() > 1 && allowed.back() > *cap + 0.001) allowed.pop_back();
  return allowed;
}

double Choices::snap(Knob knob, double wanted) const {
  const std::string asked =
      "a " + std::string(info_of(knob).title) + " of " + with_unit(knob, wanted);
  const bool is_in_range = wanted > 0 && wanted >= least - rounding && wanted <= most + rounding;
  if (!is_in_range) {
    throw Error(Failure::usage, asked + " is out of range. Choose " + text::format_number(least) +
                                    " to " + with_unit(knob, cap.value_or(most)));
  }
  const double highest = cap.value_or(most);
  if (wanted > highest + rounding && knob == Knob::power_limit) {
    throw Error(Failure::absent, asked + " is above the " + with_unit(knob, highest) +
                                     " in force. Choose less. Only root can raise it, with "
                                     "--override");
  }
  if (wanted > highest + rounding) {
    throw Error(Failure::usage, asked + " is above the power mode's cap of " +
                                    with_unit(knob, highest) +
                                    ". Choose less, or another mode with nvpmodel");
  }
  if (steps.empty()) return std::max(std::min(std::round(wanted), highest), least);
  return std::ranges::min(allowed_steps(), {},
                          [&](double step) { return std::abs(step - wanted); });
}

std::string KnobState::text() const {
  const std::string now = word_for(actual.number());
  if (!choices) return now + " none " + std::to_string(static_cast<int>(failure)) + " " + problem;
  std::vector<std::string> words{now, word_for(choices->least), word_for(choices->most),
                                 word_for(choices->cap)};
  for (const double step : choices->steps) words.push_back(word_for(step));
  return text::join(words, " ");
}

KnobState KnobState::parse(std::string_view line) {
  const std::vector<std::string_view> words = text::words(line);
  if (words.size() < 4) throw Error(Failure::failed, "gwatt-guard's answer is garbled");
  const auto number = [&](std::size_t position) { return text::parse_number(words[position]); };
  KnobState state;
  if (const auto now = number(0)) state.actual = *now;
  if (words[1] == "none") {
    state.failure = static_cast<Failure>(std::clamp(number(2).value_or(1), 1.0, 4.0));
    state.problem = line.substr(static_cast<std::size_t>(words[3].begin() - line.begin()));
    return state;
  }
  Choices choices{number(1).value_or(0), number(2).value_or(0), {}, number(3)};
  for (std::size_t position = 4; position < words.size(); ++position) {
    choices.steps.push_back(number(position).value_or(0));
  }
  state.choices = std::move(choices);
  return state;
}

}  // namespace gwatt::control

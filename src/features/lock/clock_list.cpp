#include "features/lock/clock_list.hpp"

#include <algorithm>
#include <ranges>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using namespace control;

constexpr std::size_t label_width = 16;

std::string allowed_in_words(SettingKind knob, const AllowedValues& choices) {
  const std::vector<double> steps = choices.allowed_steps();
  const double most = steps.empty() ? choices.cap.value_or(choices.max) : steps.back();
  std::string range = text::format_number(choices.min) + " to " + with_unit(knob, most);
  if (steps.empty()) return range;
  const auto is_uneven = [&](double step, double next) {
    return next - step != steps[1] - steps[0];
  };
  if (steps.size() > 8 && std::ranges::adjacent_find(steps, is_uneven) == steps.end()) {
    return range + " in steps of " + text::format_number(steps[1] - steps[0]);
  }
  std::vector<std::string> words;
  std::ranges::transform(steps, back_inserter(words), text::format_number);
  return text::join(words, ", ").append(" ").append(info_of(knob).unit);
}

std::string state_in_words(SettingKind knob, const SettingState& state) {
  if (!state.choices) return state.problem;
  std::string words = allowed_in_words(knob, *state.choices);
  if (state.choices->cap) {
    words += knob == SettingKind::power_limit ? "; root can raise it to "
                                              : "; another power mode allows up to ";
    words += text::format_number(state.choices->max);
  }
  const auto now = state.actual.number();
  return now ? words + "; now " + text::format_number(*now) : words;
}

}  // namespace

std::string clock_list(const std::vector<ControlStatus>& overviews, const Display& display) {
  std::string shown;
  for (const ControlStatus& overview : overviews) {
    const auto add = [&](std::string label, const std::string& words, Tone tone) {
      for (const std::string& piece : wrap(words, display.columns - label_width, 100)) {
        label.resize(label_width - 2, ' ');
        shown += Line("  " + std::exchange(label, "")).add(piece, tone).render(display);
      }
    };
    Line title(overview.device.title() + "  ", Tone::accent);
    title.add(overview.device.name.text_or(""))
        .add(overview.device.simulated ? " (simulated)" : "", Tone::warning);
    shown += title.render(display);
    for (const SettingInfo& info : setting_table | std::views::reverse) {
      const SettingState& state = overview.settings.at(static_cast<std::size_t>(info.kind));
      add(std::string(info.title), state_in_words(info.kind, state),
          state.choices ? Tone::plain : Tone::faint);
    }
    if (const auto pinned = overview.pinned_clock) {
      add("pinned",
          "at " + with_unit(SettingKind::gpu_clock, *pinned) +
              ", and not by gwatt. If jetson_clocks did that, a reboot or its --restore undoes it",
          Tone::warning);
    }
    if (const std::optional<LeaseJournal>& lease = overview.lease) {
      add(lease->is_abandoned() ? "left by" : "held by",
          lease->describe_holder() + ", at " + describe_values(lease->held), Tone::warning);
    }
  }
  return shown;
}

}  // namespace gwatt::app

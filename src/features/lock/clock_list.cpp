#include "features/lock/clock_list.hpp"

#include <ranges>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using namespace control;

constexpr std::size_t label_width = 16;

std::string allowed_in_words(SettingKind kind, const AllowedValues& choices) {
  const std::vector<double> steps = choices.allowed_steps();
  const double max = steps.empty() ? choices.cap.value_or(choices.max) : steps.back();
  std::string range = text::format_number(choices.min) + " to " + with_unit(kind, max);
  if (steps.empty()) return range;
  const auto is_uneven = [&](double step, double next) {
    return next - step != steps[1] - steps[0];
  };
  if (steps.size() > 8 && std::ranges::adjacent_find(steps, is_uneven) == steps.end()) {
    return range + " in steps of " + text::format_number(steps[1] - steps[0]);
  }
  return text::join(mapped(steps, text::format_number), ", ")
      .append(" ")
      .append(info_of(kind).unit);
}

std::string state_in_words(SettingKind kind, const SettingState& state) {
  if (!state.choices) return state.problem;
  std::string words = allowed_in_words(kind, *state.choices);
  if (state.choices->cap) {
    words += kind == SettingKind::power_limit ? "; root can raise it to "
                                              : "; another power mode allows up to ";
    words += text::format_number(state.choices->max);
  }
  const auto now = state.actual.number();
  return now ? words + "; now " + text::format_number(*now) : words;
}

std::string mode_in_words(const jetson::PowerMode& mode, bool is_current) {
  std::vector<std::string> limits;
  if (const auto cores = mode.cpu_count.number())
    limits.push_back(text::format_number(*cores) + (*cores == 1 ? " core" : " cores"));
  for (const auto& [part, cap] : {std::pair{"CPU", mode.cpu_clock_cap},
                                  {"GPU", mode.gpu_clock_cap},
                                  {"memory", mode.mem_clock_cap}}) {
    if (const auto mhz = cap.number())
      limits.push_back(std::string(part) + " up to " + text::format_number(*mhz) + " MHz");
  }
  return mode.name + (is_current ? " (now)" : "") + (limits.empty() ? "" : ": ") +
         text::join(limits, ", ");
}

}  // namespace

std::string clock_list(const std::vector<ControlStatus>& statuses, const Display& display) {
  std::string shown;
  for (const ControlStatus& status : statuses) {
    const auto add = [&](const std::string& label, const std::string& words, Tone tone) {
      const Line start("  " + label.substr(0, label_width - 2));
      shown += render(wrapped_lines(words, tone, display, 100, label_width, start), display);
    };
    Line title(status.device.title() + "  ", Tone::accent);
    title.add(status.device.name.text_or(""))
        .add(status.device.simulated ? " (simulated)" : "", Tone::warning);
    shown += title.render(display);
    for (const SettingInfo& info : setting_table | std::views::reverse) {
      const SettingState& state = status.settings.at(static_cast<std::size_t>(info.kind));
      add(std::string(info.title), state_in_words(info.kind, state),
          state.choices ? Tone::plain : Tone::faint);
    }
    for (const jetson::PowerMode& mode : status.power_modes.items) {
      const bool is_current = status.is_current(mode);
      add("power mode " + std::to_string(mode.id), mode_in_words(mode, is_current),
          is_current ? Tone::strong : Tone::plain);
    }
    if (const auto reason = status.power_modes.missing; reason && reason != Reason::unsupported)
      add("power modes", "/etc/nvpmodel.conf cannot be read", Tone::faint);
    if (const auto pinned = status.pinned_clock) {
      add("pinned",
          "at " + with_unit(SettingKind::gpu_clock, *pinned) +
              ", and not by gwatt. If jetson_clocks did that, a reboot or its --restore undoes it",
          Tone::warning);
    }
    if (const std::optional<LeaseJournal>& lease = status.lease) {
      add(lease->is_abandoned() ? "left by" : "held by",
          lease->describe_holder() + ", at " + describe_values(lease->held), Tone::warning);
    }
  }
  return shown;
}

}  // namespace gwatt::app

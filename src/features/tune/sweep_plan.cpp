#include "features/tune/sweep_plan.hpp"

#include <ranges>
#include <set>

#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace control;

constexpr std::size_t most_settings = 1000;

std::set<double> values_for(SettingKind knob, const std::vector<double>& list,
                            const SettingState& state, std::size_t steps) {
  if (!state.choices) {
    throw Error(state.failure, "the " + std::string(info_of(knob).title) +
                                   " cannot be set: " + state.problem + ". See `gwatt clocks`");
  }
  if (list.empty()) {
    AllowedValues choices = *state.choices;
    // Someone may have lowered the limit for a reason.
    if (knob == SettingKind::power_limit)
      choices.max = std::max(state.actual.number_or(choices.max), choices.min);
    const std::vector<double> spread = spread_over(knob, choices, steps);
    return {spread.begin(), spread.end()};
  }
  std::set<double> values;
  for (const double wanted : list) {
    const double nearest = state.choices->snap(knob, wanted);
    if (nearest != wanted) warn(snap_notice(knob, wanted, nearest));
    values.insert(nearest);
  }
  return values;
}

}  // namespace

std::vector<Trial> plan_trials(SweptValues lists, std::size_t steps, Lease& lease) {
  SettingValues asked;
  for (const auto& [knob, list] : lists) asked[knob] = 0;
  const std::vector<SettingState> states = lease.describe(asked);
  const auto state_of = [&](SettingKind knob) -> const SettingState& {
    return states.at(static_cast<std::size_t>(knob));
  };
  if (lists.empty()) {
    const bool only_power =
        !state_of(SettingKind::gpu_clock).choices && state_of(SettingKind::power_limit).choices;
    lists[only_power ? SettingKind::power_limit : SettingKind::gpu_clock] = {};
  }
  std::vector<SettingValues> settings{{}};
  for (const auto& [knob, list] : lists) {
    const std::set<double> values = values_for(knob, list, state_of(knob), steps);
    if (settings.size() * values.size() > most_settings) {
      throw Error(Failure::usage, "that is more than 1000 settings. List fewer");
    }
    for (const SettingValues& partial : std::exchange(settings, {})) {
      for (const double value : values | std::views::reverse)
        settings.emplace_back(partial)[knob] = value;
    }
  }
  std::vector<Trial> trials(1);
  for (const SettingValues& setting : settings) trials.emplace_back().setting = setting;
  return trials;
}

}  // namespace gwatt::app

#include "features/tune/sweep.hpp"

#include <ranges>

#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace control;

constexpr std::size_t max_settings = 1000;

std::set<double> values_for(SettingKind kind, const std::vector<double>& list,
                            const SettingState& state, std::size_t steps) {
  if (!state.choices) {
    throw Error(state.failure, "the " + std::string(info_of(kind).title) +
                                   " cannot be set: " + state.problem + ". See `gwatt clocks`");
  }
  if (list.empty()) {
    AllowedValues choices = *state.choices;
    // Someone may have lowered the limit for a reason.
    if (kind == SettingKind::power_limit)
      choices.max = std::max(state.actual.number_or(choices.max), choices.min);
    const std::vector<double> spread = spaced_values(kind, choices, steps);
    return {spread.begin(), spread.end()};
  }
  std::set<double> values;
  for (const double wanted : list) {
    const double nearest = state.choices->snap(kind, wanted);
    if (nearest != wanted) warn(snap_notice(kind, wanted, nearest));
    values.insert(nearest);
  }
  return values;
}

}  // namespace

std::vector<double> spaced_values(SettingKind kind, const AllowedValues& choices,
                                  std::size_t count) {
  std::vector<double> all = choices.allowed_steps();
  if (!all.empty() && all.size() <= count) return all;
  const double max = choices.cap.value_or(choices.max);
  const double min = std::max(choices.min, max / 3);
  std::set<double> chosen;
  for (std::size_t step = 0; step < count; ++step) {
    const double part = static_cast<double>(step) / static_cast<double>(count - 1);
    chosen.insert(choices.snap(kind, std::lerp(min, max, part)));
  }
  return {chosen.begin(), chosen.end()};
}

std::vector<Trial> plan_trials(SweptValues lists, std::size_t steps, Lease& lease) {
  SettingValues asked;
  for (const auto& [kind, list] : lists) asked[kind] = 0;
  const std::vector<SettingState> states = lease.describe(asked);
  const auto state_of = [&](SettingKind kind) -> const SettingState& {
    return states.at(static_cast<std::size_t>(kind));
  };
  if (lists.empty()) {
    const bool only_power =
        !state_of(SettingKind::gpu_clock).choices && state_of(SettingKind::power_limit).choices;
    lists[only_power ? SettingKind::power_limit : SettingKind::gpu_clock] = {};
  }
  std::vector<SettingValues> settings{{}};
  for (const auto& [kind, list] : lists) {
    const std::set<double> values = values_for(kind, list, state_of(kind), steps);
    if (settings.size() * values.size() > max_settings) {
      throw Error(Failure::usage, "that is more than 1000 settings. List fewer");
    }
    for (const SettingValues& partial : std::exchange(settings, {})) {
      for (const double value : values | std::views::reverse)
        settings.emplace_back(partial)[kind] = value;
    }
  }
  std::vector<Trial> trials(1);
  for (const SettingValues& setting : settings) trials.emplace_back().setting = setting;
  return trials;
}

}  // namespace gwatt::app

#include "features/govern/governed_gpus.hpp"

namespace gwatt::app {

using control::SettingKind;

GovernedGpus::GovernedGpus(const MonitorSettings& settings, const GpuSelection& selection,
                           bool overrides)
    : lease_(settings, selection) {
  // The axes are read first, so that they stay within the power limit in force.
  std::vector<control::SettingState> states = lease_.describe({{SettingKind::gpu_clock, 0}});
  const control::ControlledGpu first = lease_.devices().front();
  axes_ = search_axes(states, first.id == "jetson");
  control::SettingState& clock = states.at(static_cast<std::size_t>(SettingKind::gpu_clock));
  if (axes_.empty()) {
    throw Error(clock.failure, first.title() +
                                   ": neither its clock nor its power limit can be set: " +
                                   clock.problem + ". See `gwatt clocks`");
  }
  if (std::exchange(clock.choices, {})) other_axes_ = search_axes(states, false);
  lease_.set_override(overrides);
  lease_.check_conflicts();
  lease_.hold({});
  renew();
}

void GovernedGpus::renew() {
  lease_.renew();
  if (const auto losses = lease_.losses(); !losses.empty())
    throw Error(Failure::absent, losses.front());
}

bool GovernedGpus::hold(const control::SettingValues& setting) {
  try {
    lease_.hold(setting);
  } catch (const Error& error) {
    if (error.failure() != Failure::usage || other_axes_.empty()) throw;
    axes_ = std::exchange(other_axes_, {});
    return false;
  }
  if (!setting.empty()) other_axes_.clear();
  return true;
}

}  // namespace gwatt::app

// The search for the cheapest setting within a slowdown, which `gwatt tune` and `gwatt govern`
// share. It keeps no state: the next step follows from the effects that are known.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "features/tune/statistics.hpp"
#include "lib/control/setting_values.hpp"

namespace gwatt::app {

/// The default, which has no values, is not among the keys.
using Effects = std::map<control::SettingValues, Effect>;

/// Returns a text such as `1410 MHz`, or `default`.
std::string title_of(const control::SettingValues& setting);

/// The values that a search may try for one kind of setting.
struct SearchAxis {
  control::SettingKind kind = control::SettingKind::gpu_clock;
  double start = 0;            ///< The GPU runs at this value by default.
  std::vector<double> values;  ///< The values are falling. Those from `start` up are not tried.

  /// Has a device's steps, or a hundredth of its range at a time.
  static SearchAxis of(control::SettingKind kind, const control::AllowedValues& choices);
};

/// Returns the GPU clock, and on a Jetson the memory clock too, or else the power limit, or
/// nothing. `states` are in the order of `setting_table`.
std::vector<SearchAxis> search_axes(const std::vector<control::SettingState>& states,
                                    bool is_jetson);

struct Candidate {
  control::SettingValues setting;
  /// The slowdown would be this if the work's speed were in proportion to the value.
  double worst_slowdown = 0;
};

/// Returns the next setting to try, or nothing once the search has ended.
///
/// The search goes down the first axis in strides until the slowdown passes the bound or the energy
/// rises again, and then interpolates to the bound. A second axis is searched in the same way, and
/// then the first once more from the second's cheapest values.
std::optional<Candidate> next_candidate(const std::vector<SearchAxis>& axes, const Effects& effects,
                                        double max_slowdown);

/// Returns null if no setting is within the slowdown.
const Effects::value_type* cheapest_within(const Effects& effects, double max_slowdown);

}  // namespace gwatt::app

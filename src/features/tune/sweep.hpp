// Plans a sweep of GPU settings, collects a command's time and energy at each, and recommends one.
// docs/reference/tune.md describes each member.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "features/tune/search.hpp"
#include "features/tune/working_part.hpp"
#include "lib/control/lease.hpp"
#include "lib/control/setting_values.hpp"

namespace gwatt::app {

/// The runs at one setting.
struct Trial {
  control::SettingValues setting;  ///< The default has no values.
  std::vector<Value> durations, energies, sensor_errors;
  std::set<std::string> flags;

  [[nodiscard]] Estimate duration() const { return Estimate::of(durations); }
  [[nodiscard]] Estimate energy() const { return Estimate::of(energies); }

  /// If the GPU did not reach the setting, the figures are those of some other setting.
  [[nodiscard]] bool was_reached() const { return !flags.contains("not_reached"); }

  [[nodiscard]] std::string title() const { return title_of(setting); }
};

struct Sweep {
  std::string command;
  bool simulated = false;
  bool is_complete = false;
  double max_slowdown = 0.05;
  std::vector<Trial> trials;  ///< The first is the default.
  std::set<int> gpus = {};
  /// The command used these, and was seen on none of `gpus`.
  std::set<int> gpus_used_instead = {};
  bool may_have_used_gpu = false;  ///< True if that holds for any run.
  // The first run that counts settles these.
  std::optional<WorkingPart> part = {};
  Value energy_scope = {};

  /// Adds one run to a trial. `part_name` is the user's choice of the working part, if any. Throws
  /// Error if there is no such part.
  void add_run(Trial& trial, const Summary& run, const std::optional<std::string>& part_name);

  /// Notes where a run's processes were.
  void note_gpus(const Summary& run);

  /// Returns a sentence that says which time and which energy the figures are.
  [[nodiscard]] std::string basis() const;

  /// Returns a text such as `GPU 0, 1`.
  [[nodiscard]] std::string title() const;

  /// Says what happened and what to do, if there are `gpus_used_instead`.
  [[nodiscard]] std::string wrong_gpu_notice() const;

  /// Returns whether no other trial that was reached is both faster and cheaper.
  [[nodiscard]] bool is_pareto_optimal(const Trial& trial) const;

  /// These two compare a trial with the default: 0.04 is 4 % more.
  [[nodiscard]] Value slowdown(const Trial& trial) const;
  [[nodiscard]] Value extra_energy(const Trial& trial) const;

  /// Returns the effects of the settings that were reached and measured.
  [[nodiscard]] Effects effects() const;

  /// Returns the cheapest trial within the slowdown, or the default if that trial is not clearly
  /// cheaper. Returns null unless two reached settings have known energies, on the GPU that the
  /// command used.
  [[nodiscard]] const Trial* recommended() const;

  /// Returns the recommendation, and then its caveats, as sentences.
  [[nodiscard]] std::vector<std::string> verdict() const;
};

/// Returns about `count` evenly spaced values up to the highest. The lowest third of a range is
/// left out, because it is slow and idle power makes it costly.
std::vector<double> spaced_values(control::SettingKind kind, const control::AllowedValues& choices,
                                  std::size_t count);

/// The values to try of each setting that is swept. An empty list stands for `auto`.
using SweptValues = std::map<control::SettingKind, std::vector<double>>;

/// Returns the default, and then every combination of the values, rounded to what the GPU accepts.
/// Throws Error on a value that the GPU would refuse.
std::vector<Trial> plan_trials(SweptValues lists, std::size_t steps, control::Lease& lease);

}  // namespace gwatt::app

// One command's time and energy across settings. docs/reference/tune.md describes each member.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "features/tune/working_part.hpp"
#include "lib/control/setting_values.hpp"

namespace gwatt::app {

/// A mean, and half of its 95 % confidence interval. That needs two runs.
struct Estimate {
  Value mean = Reason::pending;
  Value error = Reason::pending;

  static Estimate of(const std::vector<Value>& runs);

  /// Whether the spread of the runs cannot tell the two apart.
  [[nodiscard]] bool overlaps(const Estimate& other) const;
};

struct Trial {
  control::SettingValues setting;  ///< Empty for the GPU as it was.
  std::vector<Value> durations, energies, sensor_errors;
  std::set<std::string> flags;

  [[nodiscard]] Estimate duration() const { return Estimate::of(durations); }
  [[nodiscard]] Estimate energy() const { return Estimate::of(energies); }

  /// Otherwise its figures are those of some other setting.
  [[nodiscard]] bool was_reached() const { return !flags.contains("not_reached"); }

  /// Such as `1410 MHz`, or `default`.
  [[nodiscard]] std::string title() const;
};

struct Sweep {
  std::string command;
  bool simulated = false;
  bool is_complete = false;
  double max_slowdown = 0.05;
  std::vector<Trial> trials;  ///< The first is the default.
  std::set<int> gpus = {};
  std::set<int> gpus_used_instead = {};  ///< By a command that was seen on none of `gpus`.
  bool may_have_used_gpu = false;        ///< In any run.
  // The first run that counts settles these.
  std::optional<WorkingPart> part = {};
  Value energy_scope = {};

  /// Enters one run of a trial. `part_name` is the user's choice of the working part, if any.
  /// Throws Error if there is no such part.
  void add_run(Trial& trial, const Summary& run, const std::optional<std::string>& part_name);

  /// Notes where a run's processes were.
  void note_gpus(const Summary& run);

  /// Which time and which energy the figures are, as a sentence.
  [[nodiscard]] std::string basis() const;

  /// Such as `GPU 0, 1`.
  [[nodiscard]] std::string title() const;

  /// What happened and what to do, if there are `gpus_used_instead`.
  [[nodiscard]] std::string wrong_gpu_notice() const;

  /// Whether no other trial is both faster and cheaper, among those that were reached.
  [[nodiscard]] bool is_on_front(const Trial& trial) const;

  /// Against the default: 0.04 is 4 % more.
  [[nodiscard]] Value slowdown(const Trial& trial) const;
  [[nodiscard]] Value extra_energy(const Trial& trial) const;

  /// The cheapest within the slowdown, if that is clearly cheaper than the default. Null unless two
  /// energies are known, of settings that were reached, on the GPU that the command used.
  [[nodiscard]] const Trial* recommended() const;

  /// The recommendation, and then what qualifies it.
  [[nodiscard]] std::vector<std::string> verdict() const;
};

/// About `count` values up to the highest. The lowest third of a range is left out: it is slow, and
/// idle power makes it dear.
std::vector<double> spread_over(control::SettingKind knob, const control::AllowedValues& choices,
                                std::size_t count);

}  // namespace gwatt::app

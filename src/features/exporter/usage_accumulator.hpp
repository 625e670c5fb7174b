// The exporter's usage counters for one GPU.
#pragma once

#include <map>
#include <vector>

#include "features/exporter/samples.hpp"
#include "features/exporter/series.hpp"
#include "features/exporter/tenants.hpp"
#include "features/report/summary.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/energy/tick_energy.hpp"

namespace gwatt::app {

struct SampleTime {
  double time = 0;  ///< Seconds on a clock that does not go back.
  double unix_time = 0;
};

/// Divides one GPU's time and energy among users, jobs and pods. No counter ever falls: one that
/// begins anew has another `since`.
class UsageAccumulator {
 public:
  /// Readings that are more than `longest_step` seconds apart have a gap between them.
  void add(const Gpu& gpu, const SampleTime& now, double longest_step);

  /// For a GPU that is gone.
  void close_accounts();

  /// When each account that has ended was last in use, on the clock of the ticks.
  void list_ended(std::vector<double>& times) const;
  /// Returns how many accounts that were.
  std::size_t forget_ended_before(double time);

  /// The tenants are written only for a GPU that still lists them.
  void write(const Gpu& gpu, SampleSet& out) const;
  /// All that stays of a GPU that is no longer listed.
  void write_accounts(SampleSet& out) const;

 private:
  /// From one reading to the next.
  struct Step {
    double seconds = 0;
    bool is_gap = false;
    std::optional<double> joules, busy;
    bool is_idle = false;
  };

  /// The tenants that have one payer, together.
  struct Claim {
    std::vector<std::size_t> processes;
    std::optional<double> share;  ///< Of the GPU's power, where that can be told.
  };

  using Key = std::pair<std::size_t, Labels>;  ///< With the position in `payers`.

  struct Account {
    Labels labels;
    Usage usage;
    double seen_at = 0;
    double share = 0;  ///< Of the power, then.
    bool is_open = false;
  };

  [[nodiscard]] bool tells_who_is_there(const Gpu& gpu) const;
  static void close(Account& account, double unseen_seconds);
  Step take_step(const Gpu& gpu, const SampleTime& now, double longest_step);
  [[nodiscard]] std::map<Key, Claim> claims_on(const Gpu& gpu,
                                               const energy::PowerSplit& split) const;
  void note_blindness(const SampleTime& now);
  /// These two return the joules that they have entered.
  static double carry_on(Account& account, const Claim& claim, Step step, const SampleTime& now);
  static double charge(const Claim& claim, const Step& step, Usage& usage);
  void note_idleness(double time);

  std::optional<SampleTime> last_;   ///< Of the last good reading.
  std::optional<double> blind_for_;  ///< Seconds since then, if a bad one has come.
  energy::TickEnergy tick_energy_;
  Value last_counter_;
  double since_ = 0;
  Value energy_at_start_;
  std::optional<double> users_energy_;
  double idle_energy_ = 0, unattributed_energy_ = 0;
  std::map<Labels, Tenant> tenants_;
  std::map<Labels, double> idle_since_;
  std::map<Key, Account> accounts_;
};

}  // namespace gwatt::app

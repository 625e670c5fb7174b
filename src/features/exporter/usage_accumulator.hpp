// The exporter's usage counters for one GPU, and the grouping of its processes by their owners.
#pragma once

#include <map>
#include <vector>

#include "features/exporter/allocation_accumulator.hpp"
#include "features/exporter/samples.hpp"
#include "features/exporter/series.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/energy/tick_energy.hpp"

namespace gwatt::app {

/// A tenant is those processes on one GPU that have the same user, job, pod and container.
struct Tenant {
  Process sums;  ///< This holds the owners, and the sums of the processes' numbers.
  std::vector<std::size_t> processes;  ///< These are positions in the GPU's list of processes.
  bool uses_gpu = false;  ///< This is false for a display server that gives the GPU no work.
  Value share;            ///< This is the tenant's share of the GPU's power.
  std::optional<bool> is_idle;
};

/// Returns the tenants, keyed by their full labels.
std::map<Labels, Tenant> tenants_of(const Gpu& gpu, const energy::PowerSplit& split);

/// Returns the labels of the tenant's user, job or pod, as `group_key` selects. Returns nothing if
/// the tenant has no such owner.
std::optional<Labels> group_labels(const Gpu& gpu, const Tenant& tenant, const GroupKey& group_key);

/// Divides one GPU's time and energy among users, jobs and pods, each of which has an account of
/// counters. No counter ever falls: one that restarts gets another `since` label.
class UsageAccumulator {
 public:
  /// Readings that are more than `max_step_seconds` apart have a gap between them.
  void add(const Gpu& gpu, const SampleTime& now, double max_step_seconds);

  /// Ends every open account and allocation. Call it for a GPU that is gone.
  void close();

  /// Appends the time at which each ended account was last in use, on the clock of the ticks.
  void append_end_times(std::vector<double>& times) const;
  /// Drops the accounts that ended before `time`, and returns their number.
  std::size_t forget_ended_before(double time);

  /// Writes the GPU's energy counters, and its tenants if it still lists them.
  void write(const Gpu& gpu, SampleSet& out) const;
  /// Writes the accounts, which remain even when the GPU is no longer listed.
  void write_accounts(SampleSet& out) const;

 private:
  /// What the GPU did between two readings.
  struct SampleStep {
    double seconds = 0;
    bool is_gap = false;
    std::optional<double> joules, busy;
    bool is_idle = false;
  };

  /// The combined tenants of one user, job or pod.
  struct GroupShare {
    std::vector<std::size_t> processes;
    std::optional<double> share;  ///< The share of the GPU's power is absent if it is unknown.
  };

  using AccountKey = std::pair<std::size_t, Labels>;  ///< The number is a position in `group_keys`.

  struct Account {
    Labels labels;
    UsageCounters usage;
    double seen_at = 0;
    double share = 0;  ///< This was the share of the power at `seen_at`.
    bool is_open = false;
  };

  [[nodiscard]] bool has_usable_process_list(const Gpu& gpu) const;
  void close_accounts();
  static void close(Account& account, double unseen_seconds);
  SampleStep measure_step(const Gpu& gpu, const SampleTime& now, double max_step_seconds);
  [[nodiscard]] std::map<AccountKey, GroupShare> group_shares(
      const Gpu& gpu, const energy::PowerSplit& split) const;
  void note_bad_reading(const SampleTime& now);
  /// These two return the joules that they have added.
  static double advance_account(Account& account, const GroupShare& group, SampleStep step,
                                const SampleTime& now);
  static double accumulate(const GroupShare& group, const SampleStep& step, UsageCounters& usage);
  void update_idle_since(double time);

  std::optional<SampleTime> last_good_;  ///< This is the time of the last good reading.
  /// After a bad reading, this holds the seconds since the last good one.
  std::optional<double> unreadable_seconds_;
  energy::TickEnergy tick_energy_;
  Value last_counter_;
  double since_ = 0;
  Value energy_at_start_;
  std::optional<double> users_energy_;
  double idle_energy_ = 0, unattributed_energy_ = 0;
  std::optional<double> allocated_energy_;
  AllocationAccumulator allocations_;
  std::map<Labels, Tenant> tenants_;
  std::map<Labels, double> idle_since_;
  std::map<AccountKey, Account> accounts_;
};

}  // namespace gwatt::app

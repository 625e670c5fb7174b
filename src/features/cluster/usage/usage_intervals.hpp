// Reads from Prometheus what a job, pod or user has used within a window: its usage intervals,
// their GPUs, the gaps that exporter restarts have left, and the time series.
#pragma once

#include <compare>
#include <set>
#include <span>

#include "features/cluster/prometheus/prometheus.hpp"
#include "features/cluster/usage/counter_growth.hpp"
#include "features/exporter/series.hpp"
#include "features/report/periods.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// The user, job or pod that a report is about, and the window of time that it covers.
struct ReportSubject {
  GroupKey group_key;
  std::string name;      ///< An example is `Slurm job 7`.
  std::string matchers;  ///< These are PromQL label matchers, separated by commas.
  Period window;
  bool is_several_jobs = false;
};

/// Identifies a GPU within one scrape target.
struct GpuAddress {
  std::string instance;
  int gpu = 0;
  std::string uuid;

  auto operator<=>(const GpuAddress&) const = default;
};

/// Returns nothing for a series that does not belong to a GPU.
std::optional<GpuAddress> address_of(const PromSeries& series);

/// What one set of counters has gained within the window. A set belongs to one user, job or pod on
/// one GPU, and has one `since`.
struct UsageInterval {
  GpuAddress address;                  ///< This is the newest address.
  std::set<GpuAddress> all_addresses;  ///< A target may be renamed, or scraped in two ways.
  std::string user;
  double since = 0;  ///< The counters were 0 at this time.
  Period period;
  UsageCounters used;
  double error_joules = 0;  ///< The energy may be off by this much, besides the sensor's error.
  bool has_gap = false;
  bool lacks_use = false;  ///< A gap could not be filled.
  /// True if it ran at the end of the window, and not only at its last scrape.
  bool is_running = false;
  /// If this is set, the interval is the time for which the GPU was allocated, and `used` is empty.
  std::optional<UsageTotals> allocation = {};

  [[nodiscard]] double joules() const {
    return used.energy.value_or(0) + used.idle_energy.value_or(0);
  }
  [[nodiscard]] double measured_seconds() const {
    return used.held.value_or(0) - used.unmeasured.value_or(0);
  }
  [[nodiscard]] double mean_power() const {
    return measured_seconds() > 0 ? joules() / measured_seconds() : 0;
  }
};

/// Returns the intervals sorted by `since`. Throws Error if a pod's name is in several namespaces.
std::vector<UsageInterval> find_usage_intervals(Prometheus& server, const ReportSubject& subject);

/// Returns matchers that together select these targets, each short enough for one query.
std::vector<std::string> instance_matchers(const std::set<GpuAddress>& addresses);

/// One start of the exporter that watches a GPU.
struct ExporterStart {
  double time = 0;
  std::optional<double> energy;  ///< This is the GPU's own energy counter at that time.
};

/// A GPU that a report's subject has used. Its address changes with that of its exporter.
struct UsedGpu {
  std::string host;
  int index = 0;
  Value name, uuid, power_scope, mem_scope;
  bool is_simulated = false;
  double sample_interval = 1;  ///< The exporter's samples are this many seconds apart.
  double last_sample = 0;
  std::vector<ExporterStart> starts;  ///< The starts are in order of time.
  /// These are in order of time. There is at least one of either kind.
  std::vector<UsageInterval> intervals, allocations;
};

/// Groups the intervals by GPU, and returns the GPUs sorted by host and index.
std::vector<UsedGpu> find_used_gpus(Prometheus& server, const ReportSubject& subject,
                                    std::vector<UsageInterval> intervals);

/// Adds to the intervals what they used between an exporter's last scrape and its next start, and
/// marks those that have a gap. Returns notes for the user.
std::vector<std::string> fill_restart_gaps(Prometheus& server, const ReportSubject& subject,
                                           std::vector<UsedGpu>& gpus);

/// Returns the charts, findings and gauges of these GPUs while the subject had them within
/// `extent`. The GPUs are numbered by position. The summary's energy is not the subject's.
Summary summarize_time_series(Prometheus& server, const ReportSubject& subject,
                              std::span<const UsedGpu> gpus, const Period& extent);

}  // namespace gwatt::app

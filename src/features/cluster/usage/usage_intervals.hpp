// What the usage counters of a job, pod or user have gained within a window of time.
#pragma once

#include <compare>
#include <set>
#include "features/cluster/prometheus/prometheus.hpp"
#include "features/exporter/series.hpp"
#include "features/report/periods.hpp"

namespace gwatt::app {

/// Whose use a report is about, and when.
struct Subject {
  GroupKey group_key;
  std::string name;      ///< As in `Slurm job 7`.
  std::string matchers;  ///< PromQL's, with commas between them.
  Period window;
};

/// How far before a window a counter's value at its start is looked for.
inline constexpr double seconds_of_look_back = 86400;

/// A GPU as one scrape target has it.
struct GpuAddress {
  std::string instance;
  int gpu = 0;
  std::string uuid;

  auto operator<=>(const GpuAddress&) const = default;
};

/// Absent for a series that is of no GPU.
std::optional<GpuAddress> address_of(const Series& series);

/// What one set of a payer's counters has gained within the window.
struct UsageInterval {
  GpuAddress address;                  ///< The newest.
  std::set<GpuAddress> all_addresses;  ///< A target may be renamed, or scraped in two ways.
  std::string user;
  double since = 0;  ///< When the counters were 0.
  Period period;
  Usage used;
  double doubt = 0;  ///< Joules by which it may be off, beside the sensor's error.
  bool has_gap = false;
  bool is_running = false;  ///< At the end of the window, and not only at its last scrape.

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

/// By their beginnings. Throws Error if a pod's name is in several namespaces.
std::vector<UsageInterval> find_usage_intervals(Prometheus& server, const Subject& subject);

/// Matchers that together take these targets, each short enough for a query.
std::vector<std::string> among_instances(const std::set<GpuAddress>& addresses);

}  // namespace gwatt::app

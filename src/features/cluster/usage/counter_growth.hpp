// Asks Prometheus how much the exporters' counters have grown within a window, and never outside
// it.
#pragma once

#include <map>

#include "features/cluster/prometheus/prometheus.hpp"

namespace gwatt::app {

/// A counter's value at the start of a window is looked for up to this far back.
inline constexpr double lookback_seconds = 86400;

/// The figures of a bill, in seconds and joules. One that no series gave is absent.
struct UsageTotals {
  std::optional<double> held, busy, energy, idle_energy, unmeasured;
  std::optional<double> allocated, unused, unseen_allocated;
  bool is_partial = false;  ///< Some use within the window is not known.

  void add(const UsageTotals& more);

  /// Returns whether the GPUs were allocated for notably longer than an exporter saw who was on
  /// them.
  [[nodiscard]] bool was_unobserved() const;
};

/// Counter families that have the same labels.
struct CounterFamilies {
  /// The first counts time.
  std::vector<std::pair<std::string, std::optional<double> UsageTotals::*>> counters;
  std::string last_seen;
  std::string active = {};  ///< This is empty if another set of families tells it.
};

CounterFamilies families_of(const GroupKey& group_key);
CounterFamilies allocated_families();
CounterFamilies unused_families();

/// The key has the values of the labels that were asked for, in their order.
using UsageByLabels = std::map<std::vector<std::string>, UsageTotals>;

/// Adds the growth to `totals`. A counter counts once, whatever labels its scrapers add. The growth
/// of adjoining windows adds up to that of their whole.
void add_counter_growth(Prometheus& server, const CounterFamilies& families,
                        const std::string& matchers, const Period& window,
                        const std::vector<std::string_view>& labels, UsageByLabels& totals);

}  // namespace gwatt::app

// Turns a server's successive Prometheus texts into gwatt's counters and gauges.
#pragma once

#include <map>

#include "pipeline/progress/servers/exposition_parser.hpp"
#include "pipeline/progress/servers/server_kinds.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// A known server is told by its metrics' names. Any other gives its counters and gauges as they
/// are.
class ServerCounts {
 public:
  /// Without `takes_any_metrics`, a text with no known name gives nothing.
  explicit ServerCounts(bool takes_any_metrics) : takes_any_metrics_(takes_any_metrics) {}

  /// Unless the server is known to have started at 0, its first text is only a baseline.
  void assume_start_at_zero() { has_baseline_ = true; }

  void add(std::string_view text);

  /// Adds the totals since the baseline, the gauges, and the growth since the last call.
  void take(JobCounters& job);

  [[nodiscard]] bool has_baseline() const { return has_baseline_; }
  /// Returns whether the last text showed requests under way, or any growth.
  [[nodiscard]] bool is_active() const { return is_busy_ || has_grown_; }
  [[nodiscard]] bool has_metrics() const { return !totals_.empty() || !gauges_.empty(); }
  [[nodiscard]] bool has_counters() const { return !totals_.empty(); }

 private:
  /// For each metric, the values by their labels.
  using Families = std::map<std::string, std::map<std::string, double>, std::less<>>;

  std::optional<double> growth_of(const Families& families, std::string_view name);
  [[nodiscard]] Families families_of(const std::vector<ExposedSample>& samples) const;
  void add_known(const Families& families);
  void add_latency(const Families& families, const std::string& name,
                   const ServerMetrics::Latency& latency);
  void add_unknown(const std::vector<ExposedSample>& samples);
  void count(const std::string& name, std::optional<double> growth);

  bool takes_any_metrics_;
  const ServerKind* kind_ = nullptr;
  bool has_baseline_ = false, has_text_ = false;
  Families last_;
  std::size_t series_ = 0;
  std::map<std::string, double, std::less<>> growth_in_text_;
  std::map<std::string, double> totals_, taken_;
  std::map<std::string, GaugeReading> gauges_;
  bool is_busy_ = false, was_busy_when_taken_ = false, has_brief_requests_ = false,
       has_grown_ = false;
};

}  // namespace gwatt::app

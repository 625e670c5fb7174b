// Accumulates a job's gauges for a summary and its charts.
#pragma once

#include "features/report/gpu_history.hpp"

namespace gwatt::app {

class GaugeHistory {
 public:
  /// The timeline's time 0 is `origin`.
  void add(const Progress& progress, const Periods& periods, Timeline& timeline, double origin);

  [[nodiscard]] std::vector<GaugeSummary> summaries() const;

 private:
  struct Gauge {
    TimeWeightedMean mean;  ///< A latency is weighted by its observations instead.
    double min = HUGE_VAL, max = -HUGE_VAL;
    std::optional<GaugeReading::Observations> observed;
  };

  std::map<std::string, Gauge> gauges_;
  std::optional<double> time_;
};

}  // namespace gwatt::app

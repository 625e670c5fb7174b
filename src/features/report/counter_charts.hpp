// Charts the rate of a job's counters, and their energy per unit, over time.
#pragma once

#include <memory>

#include "features/report/periods.hpp"
#include "features/report/timeline.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/energy/sensor_history.hpp"
#include "pipeline/progress/counter_rate.hpp"

namespace gwatt::app {

/// The series are named by `counter_key`. The timeline's time 0 is `origin`.
class CounterCharts {
 public:
  /// `scope` returns what is known of the job so far.
  CounterCharts(Timeline& timeline, const energy::SensorHistory& sensors,
                std::function<energy::JobScope()> scope)
      : timeline_(&timeline), sensors_(&sensors), scope_(std::move(scope)) {}

  /// With `is_baseline`, the totals are those at a run's start.
  void add_rates(const Progress& progress, bool is_baseline, const Periods& periods, double origin);

  /// A moment at which a counter changed, with what it had counted by then.
  struct Mark {
    std::shared_ptr<const energy::WindowEdge> edge;
    double units = 0;
  };

  /// Takes the first and the newest change of a run of steps.
  void add_energy(const CounterId& id, const Mark& first, const Mark& newest, double origin);

 private:
  struct RateSeries {
    double total = 0;
    CounterRate smoothed;
  };
  struct EnergySeries {
    std::shared_ptr<const energy::WindowEdge> first;
    Mark charted;
  };

  Timeline* timeline_;
  const energy::SensorHistory* sensors_;
  std::function<energy::JobScope()> scope_;
  std::map<CounterId, RateSeries> rates_;
  std::map<CounterId, EnergySeries> energies_;
  double read_at_ = 0;
};

}  // namespace gwatt::app

// The exporter's series of the jobs whose progress gwatt reads by itself: inference servers, and
// Python under `gwatt run`.
#pragma once

#include "features/exporter/samples.hpp"
#include "lib/energy/tick_energy.hpp"
#include "pipeline/progress/running_jobs.hpp"

namespace gwatt::app {

class WorkloadSeries {
 public:
  /// `seconds` have passed since the last tick, or are absent after a gap.
  void add(Tick& tick, double time, std::optional<double> seconds);

  void write(SampleSet& out) const;

 private:
  std::map<int, energy::TickEnergy> energies_;
  RunningJobs jobs_;
  std::map<unsigned, Labels> labels_;  ///< The keys are the jobs' first processes.
};

}  // namespace gwatt::app

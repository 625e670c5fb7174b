// Turns a run's ticks into what the governor's controller needs: the job's GPUs, its energy, and
// one measure of its progress.
#pragma once

#include <deque>

#include "features/govern/job_reading.hpp"
#include "features/govern/progress_reader.hpp"
#include "lib/energy/sensor_history.hpp"

namespace gwatt::app {

class JobReader {
 public:
  struct Options {
    std::optional<std::string> counter = {};  ///< The user has chosen this counter.
    bool gpus_are_named = false;
    bool ignores_neighbours = false;
  };

  explicit JobReader(Options options) : options_(std::move(options)), progress_(options_.counter) {}

  /// REQUIRES: the tick is from a RunSampler.
  JobReading add(const Tick& tick);

  [[nodiscard]] const std::vector<int>& gpus() const { return gpus_; }
  /// Returns the job's processes on those GPUs.
  [[nodiscard]] const std::vector<unsigned>& pids() const { return pids_; }
  [[nodiscard]] const ProgressReader& progress() const { return progress_; }
  [[nodiscard]] const Value& energy_scope() const { return energy_scope_; }

  /// Returns why the job's GPUs must be left alone for now, or an empty string.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

 private:
  [[nodiscard]] std::vector<const Gpu*> gpus_of(const Snapshot& snapshot, const JobPids& job) const;
  void note_obstacle(const std::vector<const Gpu*>& gpus, const JobPids& job, double time);
  std::optional<double> read_joules(const Tick& tick);
  [[nodiscard]] energy::WidestEnergy energy_until(const energy::WindowEdge& end) const;

  Options options_;
  ProgressReader progress_;
  energy::SensorHistory sensors_;
  std::deque<energy::WindowEdge> edges_;  ///< These are of the last ticks.
  std::vector<int> gpus_;
  std::vector<unsigned> pids_;
  Value energy_scope_;
  std::string obstacle_;
  double obstacle_seen_at_ = 0, sampled_at_ = 0;
};

}  // namespace gwatt::app

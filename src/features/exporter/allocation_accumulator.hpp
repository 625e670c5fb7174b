// The exporter's counters of the time for which one GPU is allocated, used or not.
#pragma once

#include <map>

#include "features/exporter/samples.hpp"

namespace gwatt::app {

struct SampleTime {
  double time = 0;  ///< These seconds are on a clock that never goes back.
  double unix_time = 0;
};

class AllocationAccumulator {
 public:
  /// `is_readable` says whether the GPU's processes are known. `idle_joules` were drawn since the
  /// last call with nobody on the GPU. Returns whether allocations have been charged with them.
  bool add(const Gpu& gpu, const SampleTime& now, bool is_readable,
           std::optional<double> idle_joules);

  /// Ends every allocation. Call it for a GPU that is gone.
  void close();

  /// These are as in UsageAccumulator.
  void append_end_times(std::vector<double>& times) const;
  std::size_t forget_ended_before(double time);

  void write(SampleSet& out) const;

 private:
  struct Counters {
    Labels unused_labels;
    double allocated = 0, unused = 0, unseen = 0, unused_joules = 0;
    double vacant_since = 0;  ///< The job last had a process on the GPU then.
    SampleTime seen;
    bool is_open = true, is_billed = true, is_readable = true;
  };

  /// A requeued job has the same labels, but another start.
  using Key = std::pair<Labels, double>;

  Counters& counters_of(const Gpu& gpu, const Allocation& allocation, const SampleTime& now);

  std::map<Key, Counters> counters_;
  /// The GPU and the scheduler have both answered from this Unix time on.
  std::optional<double> watched_since_;
};

}  // namespace gwatt::app

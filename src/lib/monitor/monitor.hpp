#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"
#include "lib/owners/owners.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

/// Reads a live machine through all its sources. For one thread at a time.
class Monitor {
 public:
  /// Finding a process's user can load the name service's plug-ins, and start threads.
  enum class FindOwners : bool { no, yes };

  /// Throws Error if the settings name something that is not there. Every file that a sample reads
  /// is noted in the journal, if there is one.
  explicit Monitor(const Settings& settings, ReadJournal* journal = nullptr,
                   FindOwners find_owners = FindOwners::yes);

  /// Fields that are rates are `pending` in the first sample.
  Snapshot sample(const Query& query);

  /// Starts the driver and takes the first sample of each rate, so that the next `sample` of this
  /// query is complete and quick. Takes 0.1 s if the query has a rate.
  void warm_up(Query query);

  /// As Selection::resolve, for a snapshot of this machine that has all of its GPUs.
  [[nodiscard]] std::vector<int> resolve(const Selection& selection, const Snapshot& present) const;

  /// The GPUs that a job can use under that CUDA_VISIBLE_DEVICES, which hides only NVIDIA's. Absent
  /// if it cannot be told which those are.
  [[nodiscard]] std::optional<std::vector<int>> usable_gpus(const Selection& visible,
                                                            const Snapshot& present) const;

 private:
  /// Each source numbers its GPUs from 0. A GPU gets the next free index when it is first seen, and
  /// keeps it.
  struct Member {
    std::unique_ptr<Source> source;
    std::map<int, int> indices = {};
  };

  void sample_member(Member& member, const Query& query, Snapshot& snapshot);

  Settings settings_;
  std::vector<Member> members_;
  int next_index_ = 0;
  std::optional<Owners> owners_;
  std::vector<XidEvent> early_events_;  ///< From the warm-up, for the next sample.
};

/// Whether a field of a GPU or its MIG instances that the query wants needs a second sample.
bool awaits_gpu_rate(const Snapshot& snapshot, const Query& query);

}  // namespace gwatt

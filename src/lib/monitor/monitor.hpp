// Reads a live machine through all of its sources, and joins their readings into one snapshot.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lib/health/assessor.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"
#include "lib/owners/owners.hpp"
#include "lib/sources/kernel_log.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

/// This class is not thread-safe.
class Monitor {
 public:
  /// Finding a process's user can load the name service's plug-ins, and start threads.
  enum class FindOwners : bool { no, yes };

  /// Throws Error if the settings name something that does not exist. If `read_log` is not null, it
  /// receives every file that a sample reads.
  explicit Monitor(const MonitorSettings& settings, FileReadLog* read_log = nullptr,
                   FindOwners find_owners = FindOwners::yes);

  /// Fields that are rates are `pending` in the first sample.
  Snapshot sample(const Query& query);

  /// Starts the driver and takes the first sample of each rate, so that the next `sample` of this
  /// query is complete and quick. Takes 0.1 s if the query has a rate.
  void warm_up(Query query);

  /// Calls GpuSelection::resolve, and asks CUDA if needed. REQUIRES: `present` has all of this
  /// machine's GPUs.
  [[nodiscard]] std::vector<int> resolve(const GpuSelection& selection,
                                         const Snapshot& present) const;

  /// Returns the GPUs that a job can use under this CUDA_VISIBLE_DEVICES, which hides only
  /// NVIDIA's. Returns nothing if they cannot be determined.
  [[nodiscard]] std::optional<std::vector<int>> usable_gpus(const GpuSelection& visible,
                                                            const Snapshot& present) const;

 private:
  /// Each source numbers its GPUs from 0. A GPU gets the next free index when it is first seen, and
  /// keeps it.
  struct SourceEntry {
    std::unique_ptr<Source> source;
    std::map<int, int> indices = {};
  };

  void sample_source(SourceEntry& source_entry, const Query& query, Snapshot& snapshot);

  void assess_health(Snapshot& snapshot);

  MonitorSettings settings_;
  std::vector<SourceEntry> sources_;
  int next_index_ = 0;
  std::optional<OwnerResolver> owners_;
  std::optional<KernelLog> kernel_log_;
  health::Assessor assessor_{{.is_live = true, .has_live_log = true}};
  std::vector<XidEvent> early_events_;  ///< The events of the warm-up are kept for the next sample.
};

/// Returns whether a wanted field of a GPU, its MIG instances or its processes needs a second
/// sample.
bool awaits_gpu_rate(const Snapshot& snapshot, const Query& query);

}  // namespace gwatt

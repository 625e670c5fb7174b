// Decides which GPUs belong to a job, and how much of their energy does.
// docs/reference/attribution.md has the rules.
#pragma once

#include <optional>
#include <vector>

#include "lib/energy/measurement.hpp"

namespace gwatt::energy {

/// What is known of a job apart from its processes.
struct JobScope {
  /// True if all energy of the measured GPUs counts, as for GPUs that the user named and for a log.
  bool is_whole = false;
  /// The GPUs in the job's CUDA_VISIBLE_DEVICES. It is absent if that variable sets no limit.
  std::optional<std::vector<int>> visible = {};
  bool has_one_gpu = false;
  /// If the job is found on no GPU, all energy of these GPUs counts.
  std::vector<int> fallback = {};
  /// This many tasks of one step share the GPUs, and each is measured. Their figures must add up.
  unsigned sharers = 1;
};

struct JobGpus {
  struct CountedGpu {
    int gpu = 0;
    /// True if all of the GPU's energy counts, because its processes give no evidence.
    bool is_whole = false;
  };

  /// `measured` also stands for `shared` here, since the difference depends on the window.
  Attribution basis = Attribution::measured;
  std::vector<CountedGpu> entries;  ///< The list is empty if the job used no GPU.
  unsigned sharers = 1;
};

/// Finds the job's GPUs from what was seen during the measurement.
JobGpus find_job_gpus(const Measurement& measurement, const JobScope& scope);

/// Returns the GPUs that the job was not on, provided that its processes were seen on another.
std::vector<int> gpus_of_others(const Measurement& measurement);

/// Fills in the job's energy and its attribution. For a part of a run, pass the GPUs of the whole
/// run.
void attribute(Measurement& measurement, const JobGpus& gpus);

}  // namespace gwatt::energy

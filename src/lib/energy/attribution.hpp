// Which GPUs are a job's, and how much of their energy. docs/attribution.md has the rules.
#pragma once

#include <optional>
#include <vector>

#include "lib/energy/measurement.hpp"

namespace gwatt::energy {

/// What is known of a job apart from its processes.
struct JobScope {
  /// The measured GPUs count whole, as those that the user has named do, and a log's.
  bool is_whole = false;
  /// Those in its CUDA_VISIBLE_DEVICES; absent if that sets no bound.
  std::optional<std::vector<int>> visible = {};
  /// Whether the machine has a single GPU.
  bool has_one_gpu = false;
  /// These count whole if the job is found on none.
  std::vector<int> fallback = {};
};

struct JobGpus {
  struct Entry {
    int gpu = 0;
    bool is_whole = false;  ///< Its processes say nothing, so all that it drew counts.
  };

  /// `measured` stands for `shared` too, which depends on the window.
  Attribution basis = Attribution::measured;
  std::vector<Entry> entries;  ///< None if the job used no GPU.
};

/// By what was seen during that measurement.
JobGpus find_job_gpus(const Measurement& measurement, const JobScope& scope);

/// Those that the job was not on, if its processes were seen on another.
std::vector<int> gpus_of_others(const Measurement& measurement);

/// Fills in the job's figures. A part of a run takes the GPUs of the whole run.
void attribute(Measurement& measurement, const JobGpus& gpus);

}  // namespace gwatt::energy

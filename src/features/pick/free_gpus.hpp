// Which GPUs of a snapshot a new job should take.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::app {

struct GpuRequest {
  std::size_t count = 1;
  std::optional<double> free_mib;  ///< With it, a GPU that others use will do.
  /// The entries of --gpu or CUDA_VISIBLE_DEVICES. A GPU of which they name some MIG instances
  /// offers only those.
  std::vector<std::string> named;
};

/// A whole GPU or a MIG instance, judged for a demand.
struct GpuCandidate {
  /// Best first.
  enum class Fit : std::uint8_t { free, shared, not_now, never };

  int gpu = 0;
  std::string title;               ///< Such as `GPU 0` or `GPU 0 MIG 3`.
  std::string uuid;                ///< Empty if it is not known.
  std::vector<std::string> names;  ///< What to reserve it by.
  Fit fit = Fit::not_now;
  std::string obstacle;    ///< Why it is not wholly free. It may quote others' text.
  bool shows_use = false;  ///< The obstacle is a sign of use, rather than a gap in the readings.
  bool has_room = false;   ///< It is in use, and known to have free memory.
  double used_share = 0;   ///< The mean of its shares of memory and of time in use.
};

/// What a snapshot must hold for `candidates_in`.
Query free_gpus_query();

/// The whole GPU or its MIG instances, whoever has made it. Never empty.
std::vector<GpuCandidate> candidates_of(const Gpu& gpu, const GpuRequest& demand);

/// In the order of the GPUs. Only NVIDIA's can fit.
std::vector<GpuCandidate> candidates_in(const Snapshot& snapshot, const GpuRequest& demand);

/// Those that fit now, best first.
std::vector<GpuCandidate> ranked(std::vector<GpuCandidate> candidates);

/// Whether all of them have a UUID, so that CUDA's numbering does not matter.
bool have_uuids(const std::vector<GpuCandidate>& chosen);

/// The value for CUDA_VISIBLE_DEVICES: UUIDs, or else only indices.
std::string visible_devices(const std::vector<GpuCandidate>& chosen);

}  // namespace gwatt::app

// Judges which GPUs of a snapshot are free, and ranks them for a new job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::app {

struct GpuRequest {
  std::size_t count = 1;
  std::optional<double> free_mib;  ///< If this is set, a GPU that others use may be shared.
  /// These are the entries of --gpu or CUDA_VISIBLE_DEVICES. If they name some of a GPU's MIG
  /// instances, only those are candidates.
  std::vector<std::string> named;
  std::string own_job = {};  ///< A GPU that is allocated to this batch job may be free.
};

/// A whole GPU or a MIG instance, and how well it fits a request.
struct GpuCandidate {
  /// The best fit comes first.
  enum class Fit : std::uint8_t { free, shared, not_now, never };

  int gpu = 0;
  std::string title;               ///< The title looks like `GPU 0` or `GPU 0 MIG 3`.
  std::string uuid;                ///< The UUID is empty if it is not known.
  std::vector<std::string> names;  ///< The candidate is reserved under these names.
  Fit fit = Fit::not_now;
  /// Says why the candidate is not wholly free. It may quote untrusted text.
  std::string obstacle;
  std::string
      warning;  ///< This is its verdict, if that is `warn`. It is then taken after the others.
  bool shows_use = false;  ///< The obstacle is a sign of use, rather than a gap in the readings.
  bool has_room = false;   ///< The candidate is in use, but has free memory.
  double used_share = 0;   ///< This is the mean of its memory's and its time's used shares.
};

/// Returns the query for the snapshot that `candidates_in` takes.
Query free_gpus_query();

/// Returns the whole GPU or its MIG instances, for any vendor. The list is never empty.
std::vector<GpuCandidate> candidates_of(const Gpu& gpu, const GpuRequest& request);

/// Returns the candidates in the order of the GPUs. Only NVIDIA's can fit.
std::vector<GpuCandidate> candidates_in(const Snapshot& snapshot, const GpuRequest& request);

/// Returns the candidates that fit now, best first.
std::vector<GpuCandidate> ranked(std::vector<GpuCandidate> candidates);

/// Returns whether every candidate has a UUID, so that CUDA's numbering does not matter.
bool have_uuids(const std::vector<GpuCandidate>& chosen);

/// Returns the value for CUDA_VISIBLE_DEVICES: UUIDs if all have one, or else indices.
std::string visible_devices(const std::vector<GpuCandidate>& chosen);

}  // namespace gwatt::app

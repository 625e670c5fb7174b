// Reads activity from NVML's GPU performance monitoring (GPM) counters.
#pragma once

#include <optional>

#include "lib/sources/nvml/library.hpp"

namespace gwatt::nvml {

/// The activity, in percent, between two samples of the counters.
struct GpmActivity {
  Value sm, occupancy, tensor, memory_bandwidth;
};

/// Keeps the earlier of the two samples that GPM needs, for a GPU or one of its MIG instances.
class GpmMeter : NonCopyable {
 public:
  explicit GpmMeter(const NvmlLibrary& library) : library_(&library) {}
  ~GpmMeter();

  /// Returns the activity since the last call, or `pending` on the first. REQUIRES: calls are more
  /// than 100 ms apart.
  GpmActivity read(Handle gpu, std::optional<unsigned> gpu_instance = std::nullopt);

 private:
  Status take_sample(Handle gpu, std::optional<unsigned> gpu_instance);
  [[nodiscard]] GpmActivity compare_samples() const;

  const NvmlLibrary* library_;
  GpmSample earlier_ = nullptr;
  GpmSample later_ = nullptr;
  bool has_earlier_ = false;
};

}  // namespace gwatt::nvml

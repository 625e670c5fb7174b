#pragma once

#include <optional>

#include "lib/sources/nvml/probe/library.hpp"

namespace gwatt::nvml {

/// Percentages between two samples of the GPU's performance counters.
struct GpmActivity {
  Value sm, occupancy, tensor, memory_bandwidth;
};

/// Keeps the earlier of the two samples that GPM needs, for a GPU or one of its MIG instances.
class GpmMeter {
 public:
  explicit GpmMeter(const Library& library) : library_(&library) {}
  GpmMeter(const GpmMeter&) = delete;
  GpmMeter& operator=(const GpmMeter&) = delete;
  ~GpmMeter();

  /// The activity since the last call, which must be more than 100 ms ago; `pending` at first.
  GpmActivity read(Handle gpu, std::optional<unsigned> gpu_instance = std::nullopt);

 private:
  Status take_sample(Handle gpu, std::optional<unsigned> gpu_instance);
  [[nodiscard]] GpmActivity compare_samples() const;

  const Library* library_;
  GpmSample earlier_ = nullptr;
  GpmSample later_ = nullptr;
  bool has_earlier_ = false;
};

}  // namespace gwatt::nvml

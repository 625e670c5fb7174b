#pragma once

#include <cstdint>
#include <span>

#include "lib/sources/nvml/probe/device.hpp"

namespace gwatt::nvml {

enum class Pace : std::uint8_t {
  once,  ///< Until it has succeeded.
  every_sample,
  rate,  ///< With every sample, but over a window of more than 100 ms.
  slow,  ///< It takes milliseconds, or seldom changes: less often, and after the others.
};

/// A group of fields that one driver call, or a few, gives.
struct Reader {
  FieldSet<GpuField> fields;
  Pace pace;
  void (*read)(Device&, Record<GpuField>&);
};

/// Identity comes first: it tells the others whether the GPU is integrated.
std::span<const Reader> gpu_readers();

/// The Xids since the last call. The first call begins to listen.
Listing<std::uint64_t> read_xids(Device& device);

}  // namespace gwatt::nvml

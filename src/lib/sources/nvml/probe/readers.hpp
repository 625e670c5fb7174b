// The table of readers. Each reader fills in a group of GPU fields from NVML calls.
#pragma once

#include <cstdint>
#include <span>

#include "lib/os/clock.hpp"
#include "lib/sources/nvml/probe/device.hpp"

namespace gwatt::nvml {

/// Says how often a reader runs.
enum class ReadFrequency : std::uint8_t {
  once,  ///< The reader runs until it has succeeded once.
  every_sample,
  rate,  ///< The reader runs with every sample, but with more than 100 ms between runs.
  /// The reader takes milliseconds, or its values seldom change. It runs less often, and after the
  /// others.
  slow,
};

/// Reads a group of fields that come from one driver call, or from a few.
struct FieldReader {
  FieldSet<GpuField> fields;
  ReadFrequency frequency;
  void (*read)(ProbeDevice&, Record<GpuField>&);
  /// A slow reader with a period runs only that often, and again after each Xid.
  os::Duration period{};
};

/// The identity reader comes first, since it tells the others whether the GPU is integrated.
std::span<const FieldReader> gpu_readers();

}  // namespace gwatt::nvml

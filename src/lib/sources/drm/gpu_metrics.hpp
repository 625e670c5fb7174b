// amdgpu's binary table of sensors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt::drm {

/// In gwatt's units. What a revision lacks, or gives in units that vary with the firmware, is
/// `unsupported`.
struct GpuMetrics {
  bool apu = false;
  Value edge_temp, hotspot_temp, mem_temp;
  Value gpu_util, mem_util;
  Value power;
  Value energy_counts;  ///< Of 2^-16 J.
  Value gpu_clock, mem_clock;
  Value fan_rpm;
  Value pcie_width, pcie_gigatransfers;
  std::optional<std::uint64_t> throttle;  ///< As gwatt's mask of causes.
  /// Times that the firmware found it throttled by PROCHOT, power, and socket, VR and HBM heat.
  std::optional<std::array<std::uint32_t, 5>> throttle_counts;
};

/// Absent for a short table, or a revision whose layout is not known: layouts are not append-only.
std::optional<GpuMetrics> parse_gpu_metrics(std::string_view table);

}  // namespace gwatt::drm

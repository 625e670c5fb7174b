// Parses `gpu_metrics`, which is amdgpu's binary table of sensor readings.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt::drm {

/// The readings in gwatt's units. A reading is `unsupported` if the table's revision lacks it, or
/// if its unit varies with the firmware.
struct GpuMetrics {
  bool apu = false;
  Value edge_temp, hotspot_temp, mem_temp;
  Value gpu_util, mem_util;
  Value power;
  Value energy_counts;  ///< One count is 2^-16 J.
  Value gpu_clock, mem_clock;
  Value fan_rpm;
  Value pcie_width, pcie_gigatransfers;
  std::optional<std::uint64_t> throttle;  ///< The mask uses the bits of model/throttle.hpp.
  /// Counts how often the firmware found the GPU throttled by PROCHOT, by power, and by the heat of
  /// the socket, the VR and the HBM.
  std::optional<std::array<std::uint32_t, 5>> throttle_counts;
};

/// Returns nothing for a short table or an unknown revision, since new revisions move fields.
std::optional<GpuMetrics> parse_gpu_metrics(std::string_view table);

}  // namespace gwatt::drm

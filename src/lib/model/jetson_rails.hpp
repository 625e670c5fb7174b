// What a Jetson's power rails feed, by their labels. Live boards and tegrastats logs share this.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::jetson {

/// The value of a rail's `scope`.
std::string_view rail_scope(std::string_view label);

/// Whether a rail is needed for the GPU's power or the board's: each read takes 0.6 ms.
bool needed_for_gpu(std::string_view label, const std::vector<Rail>& rails);
bool needed_for_total(std::string_view label, const std::vector<Rail>& rails);

/// Sets `power` and `power_scope` from the narrowest rail that feeds the GPU.
void set_gpu_power(Gpu& gpu, const std::vector<Rail>& rails);

/// The input rail; on a board without one, the sum of the rails known not to overlap.
Value total_power(const std::vector<Rail>& rails);

/// `GPU-therm`, `gpu-thermal` and `GPU` all become `gpu`.
std::string sensor_name(std::string_view zone);

}  // namespace gwatt::jetson

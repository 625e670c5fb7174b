// Tells from their labels what a Jetson's power rails feed. Live boards and tegrastats logs share
// these rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::jetson {

/// Returns the value of the `scope` field for the rail with this label.
std::string_view rail_scope(std::string_view label);

/// These return whether a rail must be read for the GPU's power, or for the board's. Other rails
/// are skipped, since each read takes 0.6 ms.
bool needed_for_gpu(std::string_view label, const std::vector<Rail>& rails);
bool needed_for_total(std::string_view label, const std::vector<Rail>& rails);

/// Sets `power` and `power_scope` from the narrowest rail that feeds the GPU.
void set_gpu_power(Gpu& gpu, const std::vector<Rail>& rails);

/// Returns the power of the input rail. On a board without one, returns the sum of the rails that
/// are known not to overlap.
Value total_power(const std::vector<Rail>& rails);

/// Normalises the name of a thermal zone: `GPU-therm`, `gpu-thermal` and `GPU` all become `gpu`.
std::string sensor_name(std::string_view zone);

}  // namespace gwatt::jetson

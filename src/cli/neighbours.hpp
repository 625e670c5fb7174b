// Telling a user who else has a GPU.
#pragma once

#include <string>
#include <vector>

#include "control/devices.hpp"

namespace gwatt::cli {

/// Such as `GPU 0, 1: reserved by ada (PID 42)`, for a live snapshot with UUIDs.
std::vector<std::string> reservation_notes(const Snapshot& snapshot);

/// Before a command runs under a lease of these: warns of other users' jobs and others'
/// reservations on them, and if CUDA_VISIBLE_DEVICES hides one from the command.
void warn_before_holding(const Settings& settings, const std::vector<control::Device>& devices);

}  // namespace gwatt::cli

// Lists a Jetson's GPU processes from nvmap's table in debugfs.
#pragma once

#include "lib/model/snapshot.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::jetson {

inline constexpr const char* nvmap_clients = "/sys/kernel/debug/nvmap/iovmm/clients";

/// Returns the processes that hold GPU or multimedia buffers on an nvgpu board. Only root can read
/// them.
Listing<Process> read_nvmap(const SystemRoot& root, bool in_container);

}  // namespace gwatt::jetson

// Parses a DRM client's memory and engine use from /proc/PID/fdinfo/FD.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gwatt::drm {

struct EngineUse {
  std::uint64_t busy = 0;  ///< The unit is cycles if `total` is set, and nanoseconds otherwise.
  std::optional<std::uint64_t> total;
  std::uint64_t capacity = 1;
};

/// One open file of a GPU.
struct DrmClient {
  std::string pci_address;
  std::uint64_t id = 0;
  double device_bytes = 0;  ///< These bytes are resident in the GPU's own memory.
  double host_bytes = 0;    ///< These bytes are resident in the host's memory.
  bool reports_memory = false;
  std::map<std::string, EngineUse, std::less<>> engines;
};

/// Returns nothing unless the descriptor belongs to a PCI GPU.
std::optional<DrmClient> parse_fdinfo(std::string_view content);

}  // namespace gwatt::drm

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gwatt::drm {

struct EngineUse {
  std::uint64_t busy = 0;  ///< Nanoseconds, or cycles if there is a `total`.
  std::optional<std::uint64_t> total;
  std::uint64_t capacity = 1;
};

/// One open file of a GPU, as /proc/PID/fdinfo/FD describes it.
struct Client {
  std::string pci_address;
  std::uint64_t id = 0;
  double device_bytes = 0;  ///< Resident in the GPU's own memory.
  double host_bytes = 0;    ///< Resident in the host's.
  bool tells_memory = false;
  std::map<std::string, EngineUse, std::less<>> engines;
};

/// Absent if the descriptor is no PCI GPU's.
std::optional<Client> parse_fdinfo(std::string_view content);

}  // namespace gwatt::drm

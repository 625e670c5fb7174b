// Finds a card's files under AMD's and Intel's drivers. The readers and the guard share this code.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/sources/pci.hpp"

namespace gwatt::drm {

struct DrmCardLocation {
  std::string card;  ///< This is the card's directory under /sys/class/drm.
  PciDevice pci;
};

/// Lists the cards. It skips connectors such as card0-DP-1, and an MI300's further partitions,
/// which have no address.
std::map<std::string, DrmCardLocation> cards_by_address(const SystemRoot& root);

/// The files of the graphics part of an Intel GPU. Under xe, the second part is the media engine.
struct IntelFiles {
  std::string actual, floor, cap, boost, lowest, highest;
  std::string idle_ms, idle_enabled, throttled, reason_prefix;
};

IntelFiles intel_files(const SystemRoot& root, const DrmCardLocation& location);

/// Returns the hwmon directory of the whole card, or an empty path if it has none.
std::string intel_hwmon(const SystemRoot& root, const PciDevice& pci);

struct AmdLevel {
  std::optional<unsigned> index;  ///< The deep sleep level has no index.
  unsigned megahertz = 0;
  bool is_current = false;
};

/// Parses rows such as "1: 800Mhz *", which may be in any order.
std::vector<AmdLevel> amd_levels(std::string_view table);

}  // namespace gwatt::drm

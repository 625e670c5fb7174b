// Where AMD's and Intel's drivers keep a card's files. The readers and the guard share this.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/sources/pci.hpp"

namespace gwatt::drm {

struct CardPlace {
  std::string card;  ///< Its directory under /sys/class/drm.
  PciDevice pci;
};

/// Not connectors such as card0-DP-1, nor an MI300's further partitions, which have no address.
std::map<std::string, CardPlace> cards_by_address(const SystemRoot& root);

/// The files of the graphics part. xe's second part is the media engine.
struct IntelFiles {
  std::string actual, floor, cap, boost, lowest, highest;
  std::string idle_ms, idle_enabled, throttled, reason_prefix;
};

IntelFiles intel_files(const SystemRoot& root, const CardPlace& place);

/// That of the whole card; empty if it has none.
std::string intel_hwmon(const SystemRoot& root, const PciDevice& pci);

struct AmdLevel {
  std::optional<unsigned> index;  ///< Deep sleep has none.
  unsigned megahertz = 0;
  bool is_current = false;
};

/// From rows like "1: 800Mhz *", which are in no certain order.
std::vector<AmdLevel> amd_levels(std::string_view table);

}  // namespace gwatt::drm

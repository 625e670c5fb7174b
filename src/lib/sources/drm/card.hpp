// Finds and reads the files of an AMD or Intel GPU's kernel driver. The guard uses the functions
// that find files too.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/sources/pci.hpp"

namespace gwatt::drm {

class DrmCard : NonCopyable {
 public:
  virtual ~DrmCard() = default;

  /// Finds the files under `/sys/class/drm/cardN` and sets the identity fields, without waking the
  /// GPU. Returns false if expected files are missing. It is called again from time to time.
  virtual bool discover(const std::string& card, const PciDevice& pci, Gpu& identity) = 0;

  /// REQUIRES: the GPU is awake.
  virtual void read(const FieldSet<GpuField>& wanted, Gpu& out) = 0;
};

/// Converts bytes to whole MiB.
inline Value mebibytes(const Value& bytes) { return rounded(scaled(bytes, 1, bytes_per_mib)); }

/// Returns a reader for a card of the driver amdgpu or radeon.
std::unique_ptr<DrmCard> make_amd_card(SystemRoot root);

/// Recognises an APU by its PCI id and its hwmon labels, without waking it.
bool is_amd_apu(const SystemRoot& root, const PciDevice& pci);

/// Returns a reader for a card of the driver i915 or xe.
std::unique_ptr<DrmCard> make_intel_card(SystemRoot root);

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

// Reads what sysfs knows about any PCI device. None of these reads wakes a sleeping device.
#pragma once

#include <string>

#include "lib/sources/system_root.hpp"

namespace gwatt {

struct PciDevice {
  std::string directory;
  std::string address;
  std::string driver;  ///< The name is empty if no driver is bound.
  std::string ids;     ///< The vendor and device ids are in lower case, as in 1002:744c.

  /// Reads the directory's `uevent`, which a copied tree has even if it has lost its links.
  static PciDevice read(const SystemRoot& root, const std::string& directory);

  [[nodiscard]] bool asleep(const SystemRoot& root) const;

  /// Returns whether the kernel may suspend the device and has done so before, as on a laptop.
  [[nodiscard]] bool known_to_sleep(const SystemRoot& root) const;

  /// Looks the name up in the system's lists of ids. Falls back on the brand and the ids.
  [[nodiscard]] std::string product_name(const SystemRoot& root, const std::string& brand) const;
};

inline constexpr std::string_view nvidia_vendor = "0x10de", display_class = "0x03";

/// Returns a vendor's devices whose PCI class begins with `kind`, sorted by address.
std::vector<PciDevice> find_devices(const SystemRoot& root, std::string_view vendor,
                                    std::string_view kind);

/// Returns whether the content of `power/runtime_status` means that reading sensors would wake the
/// device.
bool means_asleep(const Value& runtime_status);

}  // namespace gwatt

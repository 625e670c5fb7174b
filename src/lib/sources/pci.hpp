// What sysfs tells about any PCI device. None of these reads wakes a sleeping one.
#pragma once

#include <string>

#include "lib/sources/system_root.hpp"

namespace gwatt {

struct PciDevice {
  std::string directory;
  std::string address;
  std::string driver;  ///< Empty if it has none.
  std::string ids;     ///< Vendor and device in lower case, such as 1002:744c.

  /// From the directory's `uevent`, which a copied tree has even without its links.
  static PciDevice read(const SystemRoot& root, const std::string& directory);

  [[nodiscard]] bool asleep(const SystemRoot& root) const;

  /// Whether the kernel may suspend it and has done so before, as on a laptop.
  [[nodiscard]] bool known_to_sleep(const SystemRoot& root) const;

  /// From the system's lists of ids, or else the brand and the ids.
  [[nodiscard]] std::string product_name(const SystemRoot& root, const std::string& brand) const;
};

inline constexpr std::string_view nvidia_vendor = "0x10de", display_class = "0x03";

/// Those of a vendor whose class begins so, by address.
std::vector<PciDevice> find_devices(const SystemRoot& root, std::string_view vendor,
                                    std::string_view kind);

/// Whether the content of `power/runtime_status` says that reading sensors would wake the device.
bool means_asleep(const Value& runtime_status);

}  // namespace gwatt

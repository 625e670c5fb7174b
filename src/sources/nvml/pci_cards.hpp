// What sysfs tells about NVIDIA cards. None of these reads wakes a sleeping one.
#pragma once

#include <string>
#include <vector>

namespace gwatt::nvml {

struct PciCard {
  std::string address;
  std::string directory;

  [[nodiscard]] bool asleep() const;

  /// Whether the kernel may suspend it and has done so before, as on a laptop.
  [[nodiscard]] bool known_to_sleep() const;
};

/// NVIDIA's GPUs that no other driver has taken, by address, which is NVML's order too.
std::vector<PciCard> find_pci_cards(const std::string& root);

}  // namespace gwatt::nvml

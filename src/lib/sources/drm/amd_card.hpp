// Reads the sensors of AMD GPUs from sysfs.
#pragma once

#include <memory>

#include "lib/sources/drm/card.hpp"

namespace gwatt::drm {

/// Returns a reader for a card of the driver amdgpu or radeon.
std::unique_ptr<DrmCard> make_amd_card(SystemRoot root);

/// Recognises an APU by its PCI id and its hwmon labels, without waking it.
bool is_amd_apu(const SystemRoot& root, const PciDevice& pci);

}  // namespace gwatt::drm

#pragma once

#include <memory>

#include "lib/sources/drm/card.hpp"

namespace gwatt::drm {

/// For the drivers amdgpu and radeon.
std::unique_ptr<Card> make_amd_card(SystemRoot root);

/// By its id and its hwmon labels, which need not wake it.
bool is_amd_apu(const SystemRoot& root, const PciDevice& pci);

}  // namespace gwatt::drm

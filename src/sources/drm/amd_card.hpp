#pragma once

#include <memory>

#include "sources/drm/card.hpp"

namespace gwatt::drm {

/// For the drivers amdgpu and radeon.
std::unique_ptr<Card> make_amd_card(SystemRoot root);

}  // namespace gwatt::drm

#pragma once

#include <memory>

#include "lib/sources/drm/card.hpp"

namespace gwatt::drm {

/// For the drivers i915 and xe.
std::unique_ptr<Card> make_intel_card(SystemRoot root);

}  // namespace gwatt::drm

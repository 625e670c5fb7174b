// Reads the sensors of Intel GPUs from sysfs.
#pragma once

#include <memory>

#include "lib/sources/drm/card.hpp"

namespace gwatt::drm {

/// Returns a reader for a card of the driver i915 or xe.
std::unique_ptr<DrmCard> make_intel_card(SystemRoot root);

}  // namespace gwatt::drm

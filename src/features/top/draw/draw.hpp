// Draws one whole frame of the live screen, as a pure function of the scene.
#pragma once

#include "features/top/state/frame.hpp"
#include "features/top/state/scene.hpp"

namespace gwatt::app {

/// Exactly `scene.rows` lines, none wider than the display.
Frame draw(const Scene& scene);

}  // namespace gwatt::app

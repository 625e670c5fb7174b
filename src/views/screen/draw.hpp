#pragma once

#include "views/layout/frame.hpp"

namespace gwatt::views::screen {

/// Exactly `scene.rows` lines, none wider than the display.
Frame draw(const Scene& scene);

}  // namespace gwatt::views::screen

#pragma once

#include "views/layout/frame.hpp"

namespace gwatt::views::screen {

/// Adds the GPUs in at most `room` lines, in the richest arrangement that shows them all. If none
/// does, it scrolls.
void add_gpu_panel(const Scene& scene, std::size_t room, Frame& frame);

}  // namespace gwatt::views::screen

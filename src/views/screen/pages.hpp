#pragma once

#include "views/layout/scene.hpp"

namespace gwatt::views::screen {

/// The whole of the view's page, other than the overview: a GPU's or a process's details, or help.
std::vector<Line> page_lines(const Scene& scene);

std::vector<Line> help_lines(const Scene& scene);

}  // namespace gwatt::views::screen

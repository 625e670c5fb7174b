// Renders the result of `gwatt tune` as text, JSON or a page.
#pragma once

#include <string>

#include "features/tune/sweep.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::string sweep_text(const Sweep& sweep, const Display& display);
std::string sweep_json(const Sweep& sweep);

/// The page has the verdict, a chart of energy against time, and the table.
std::string sweep_page(const Sweep& sweep);

}  // namespace gwatt::app

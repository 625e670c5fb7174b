#pragma once

#include <array>
#include <string>

#include "features/tune/sweep.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::string sweep_text(const Sweep& sweep, const Display& display);
std::string sweep_json(const Sweep& sweep);

/// The HTML page: the verdict, a chart of energy against time, and the table.
std::string sweep_page(const Sweep& sweep);

}  // namespace gwatt::app

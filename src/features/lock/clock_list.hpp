#pragma once

#include "lib/control/status.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::string clock_list(const std::vector<control::ControlStatus>& overviews,
                       const Display& display);

}  // namespace gwatt::app

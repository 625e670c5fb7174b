// `gwatt clocks`: lists the values that each GPU's settings allow, and who holds the GPU.
#pragma once

#include "lib/control/status.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::string clock_list(const std::vector<control::ControlStatus>& statuses, const Display& display);

}  // namespace gwatt::app

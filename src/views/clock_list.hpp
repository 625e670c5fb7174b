#pragma once

#include "lib/control/status.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

std::string clock_list(const std::vector<control::ControlStatus>& overviews,
                       const Display& display);

}  // namespace gwatt::views

#pragma once

#include "lib/control/overview.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

std::string clock_list(const std::vector<control::Overview>& overviews, const Display& display);

}  // namespace gwatt::views

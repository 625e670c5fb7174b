#pragma once

#include <string>

#include "analysis/bill.hpp"
#include "views/styled.hpp"

namespace gwatt::views {

/// Sentences are wrapped to the display. Tables are never cut, since that would cut a number.
std::string summary_text(const analysis::Summary& summary, const Display& display);
std::string bill_text(const analysis::Bill& bill, const Display& display);

}  // namespace gwatt::views

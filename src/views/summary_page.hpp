#pragma once

#include <string>

#include "analysis/bill.hpp"

namespace gwatt::views {

/// One HTML file that needs nothing else. The scripts in src/views/page draw it from its data.
/// It reloads itself after that many seconds, if they are given.
std::string summary_page(const analysis::Summary& summary, std::optional<int> reload = {});

std::string bill_page(const analysis::Bill& bill);

/// Whether the start of a file is that of such a page.
bool is_summary_page(std::string_view start);

}  // namespace gwatt::views

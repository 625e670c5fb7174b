#pragma once

#include <string>

#include "views/styled.hpp"

namespace gwatt::views {

/// Every field with its unit and meaning, then the throttle causes and the reasons for absence.
std::string render_field_list(const Display& display);

/// The same as the page docs/fields.md.
std::string field_reference_markdown();

}  // namespace gwatt::views

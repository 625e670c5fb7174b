#pragma once

#include <string>

#include "lib/model/fields.hpp"
#include "lib/model/value.hpp"

namespace gwatt::app {

/// Empty for an absent value. Others' text stays text, in a spreadsheet too.
std::string csv_cell(const Value& value, FieldKind kind = FieldKind::gauge);

}  // namespace gwatt::app

// Helpers for writing values as JSON objects and CSV cells.
#pragma once

#include "lib/text/json.hpp"

namespace gwatt::app {

/// Returns an object that has these members so far.
inline JsonObject json_object(std::initializer_list<std::pair<std::string_view, Value>> members) {
  JsonObject object;
  for (const auto& [name, value] : members) object.add(name, value);
  return object;
}

/// Returns an empty cell for an absent value. A text is escaped so that a spreadsheet does not run
/// it as a formula.
std::string csv_cell(const Value& value, FieldKind kind = FieldKind::gauge);

}  // namespace gwatt::app

// `gwatt fields`: the field tables as a list, as a page of the manual, and for Python.
#pragma once

#include <string>
#include "render/line.hpp"

namespace gwatt::app {

/// Every field with its unit and meaning, then the throttle causes and the reasons for absence.
std::string render_field_list(const Display& display);

/// The same as the page docs/reference/fields.md.
std::string field_reference_markdown();

/// The fields as Python's type checkers and editors need them: python/gwatt/_fields.pyi.
std::string python_stub();

}  // namespace gwatt::app

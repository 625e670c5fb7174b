// `gwatt fields`: the field tables as a list, as a page of the manual, and for Python.
#pragma once

#include <string>

#include "render/line.hpp"

namespace gwatt::app {

/// Lists every field with its unit and meaning, then the throttle causes and the reasons for
/// absence.
std::string render_field_list(const Display& display);

/// Returns the same list as the page docs/reference/fields.md.
std::string field_reference_markdown();

/// Returns python/gwatt/_fields.pyi, which gives the fields to type checkers and editors.
std::string python_stub();

}  // namespace gwatt::app

// Renders a comparison as text, JSON or Markdown. docs/reference/compare.md describes the keys.
#pragma once

#include "features/compare/comparison.hpp"
#include "render/line.hpp"

namespace gwatt::app {

std::string comparison_text(const Comparison& comparison, const Display& display);
std::string comparison_markdown(const Comparison& comparison);

/// Returns one line.
std::string comparison_json(const Comparison& comparison);

}  // namespace gwatt::app

// Suggests known names for a mistyped one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gwatt::text {

/// Returns "Did you mean a or b? " with the known names closest to `typed`, or an empty string.
/// Case, leading dashes and the kind of separator between words are ignored.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace gwatt::text

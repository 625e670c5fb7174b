#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gwatt::text {

/// "Did you mean a or b? " with the few known names that a mistyped one is most like, or nothing.
/// Case, dashes in front, and the kind of mark between words do not count.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace gwatt::text

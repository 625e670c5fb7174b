// What gwatt and gwatt-guard say to each other. A guard that root has installed may be older than
// its caller, so this only ever grows. docs/guard.md describes it.
#pragma once

#include <string_view>

namespace gwatt::control::protocol {

inline constexpr std::string_view version = "1";

/// An answer's status is 0 or a Failure. This one says that the guard restores and ends, and may
/// come unasked.
inline constexpr int revoked = 9;

}  // namespace gwatt::control::protocol

// The constants of the protocol between gwatt and gwatt-guard, which docs/internals/guard.md
// describes. A guard that root has installed may be older than its caller, so the protocol may only
// be extended.
#pragma once

#include <string_view>

namespace gwatt::control::protocol {

inline constexpr std::string_view version = "1";

/// Once it has been asked to `renew`, a guard ends the lease after so long without a request.
inline constexpr int renewal_seconds = 8;
/// Its last message then has this text.
inline constexpr const char* not_renewed = "the lease was not renewed";

/// An answer's status is 0, a Failure, or this value. It means that the guard is restoring the
/// settings and exiting, and may arrive without a request.
inline constexpr int revoked = 9;

}  // namespace gwatt::control::protocol

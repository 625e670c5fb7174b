// Chooses the guard that sudo runs, and words the errors for a user who lacks permission.
#pragma once

#include <string>

#include "lib/model/error.hpp"

namespace gwatt::control {

/// Returns the copy that an administrator has installed, or else gwatt's own.
std::string guard_for_sudo();

/// Returns the error for when sudo refuses. It suggests a sudoers line only for a guard that no
/// user can replace.
Error sudo_refused_error(const std::string& cause);

/// Returns the error for when sudo cannot help, because the caller is root or the machine is
/// simulated.
Error permission_error(const std::string& cause, bool is_real);

}  // namespace gwatt::control

// Which guard sudo is asked to run, and what to tell a user who may not.
#pragma once

#include <string>

#include "lib/model/error.hpp"

namespace gwatt::control {

/// The copy that an administrator has installed, or else gwatt's own.
std::string guard_for_sudo();

/// For when sudo refuses. It suggests a sudoers line only for a guard that no user can replace.
Error how_to_allow(const std::string& cause);

/// For when sudo cannot help: the caller is root, or the machine is made up.
Error beyond_sudo(const std::string& cause, bool is_real);

}  // namespace gwatt::control

#pragma once

#include "views/layout/scene.hpp"

namespace gwatt::cli {

/// Sends the signal only if the PID is still that of the process that was asked about. Returns what
/// to tell the user.
views::Line send_signal(const views::screen::Question& confirmed);

}  // namespace gwatt::cli

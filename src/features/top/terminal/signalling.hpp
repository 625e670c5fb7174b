// Sends the signal that the user has confirmed on the live screen.
#pragma once

#include "features/top/state/scene.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Sends the signal only if the PID is still that of the process that was asked about. Returns what
/// to tell the user.
Line send_signal(const SignalPrompt& confirmed);

}  // namespace gwatt::app

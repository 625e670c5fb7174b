// The live screen's main loop: it starts the reading threads, draws frames and handles keys.
#pragma once

#include "features/top/readers/shared_state.hpp"
#include "features/top/state/scene.hpp"
#include "features/top/terminal/terminal.hpp"

namespace gwatt::app {

struct ScreenOptions {
  ReadingOptions readings;
  ViewState view;
  double speed = 1;
  bool is_readonly = false;
};

/// Runs the live screen until the user quits. Throws Error, with the terminal put back, if the
/// readings have failed.
void run_screen(TerminalPlan plan, ScreenOptions options);

}  // namespace gwatt::app

#pragma once

#include "cli/screen/stage.hpp"
#include "cli/screen/terminal.hpp"

namespace gwatt::cli {

struct ScreenOptions {
  ReadingOptions readings;
  views::screen::View view;
  double speed = 1;
  bool is_readonly = false;
};

/// Runs the live screen until the user quits. Throws Error, with the terminal put back, if the
/// readings have failed.
void run_screen(TerminalPlan plan, ScreenOptions options);

}  // namespace gwatt::cli

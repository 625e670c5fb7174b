// Puts the terminal back when a signal or a crash ends the command.
#pragma once

#include <termios.h>

#include <string_view>

namespace gwatt::app {

/// From now on, while armed, a fatal signal first writes `reset_sequence` to standard output and
/// gives it these modes. Ctrl+C then exits with status 0; any other signal takes its course.
void prepare_terminal_restore(const termios& modes, std::string_view reset_sequence);

void arm_terminal_restore(bool is_armed);

}  // namespace gwatt::app

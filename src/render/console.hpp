// The command's standard output and standard error, and how it ends.
#pragma once

#include <unistd.h>

#include <string_view>

#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Thrown when the reader of standard output has gone, which is no failure.
struct OutputClosed {};

/// Makes a closed pipe an OutputClosed and a limit on file sizes an Error, and lets signals end the
/// command only between lines. It also keeps files from taking the numbers of closed streams, and
/// gives std::bad_alloc a message.
void prepare_process();

/// For a command whose normal end is Ctrl+C: makes that exit with status 0.
void succeed_on_interrupt();

/// Writes whole lines to standard output, unbuffered. Throws OutputClosed or Error.
void print(std::string_view lines);

/// Prints the last output of a command that has earned `status`, and returns the status to end
/// with. A failure to print is told, and changes only a status of 0.
[[nodiscard]] int print_result(std::string_view lines, int status);

/// Writes "gwatt: " and the message to standard error, with control characters spelled out.
void warn(std::string_view message);
void warn_of(const Error& error);

/// Returns early, by throwing OutputClosed, if the reader of standard output goes.
void sleep_until(os::Instant deadline);

/// A stream's width and abilities, after COLUMNS, NO_COLOR, TERM and the locale.
Display detect_display(int stream = STDOUT_FILENO);

}  // namespace gwatt::app

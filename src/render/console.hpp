// Writes to the command's standard output and standard error, and sets up how signals end it.
#pragma once

#include <unistd.h>

#include <string_view>

#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// This is thrown when the reader of standard output has gone, which is not a failure.
struct OutputClosed {};

/// Makes a closed pipe an OutputClosed and a limit on file sizes an Error, and lets signals end the
/// command only between lines. It also keeps files from taking the numbers of closed streams, and
/// gives std::bad_alloc a message.
void prepare_process();

/// Makes Ctrl+C exit with status 0, for a command that normally ends that way.
void succeed_on_interrupt();

/// Writes whole lines to standard output, unbuffered. Throws OutputClosed or Error.
void print(std::string_view lines);

/// Prints a command's last output, and returns its exit status. A failure to print is reported, and
/// replaces `status` only if that is 0.
[[nodiscard]] int print_result(std::string_view lines, int status);

/// Writes "gwatt: " and the message to standard error, with control characters spelled out.
void warn(std::string_view message);
void warn_of(const Error& error);

/// Sleeps until the deadline. Throws OutputClosed as soon as the reader of standard output goes.
void sleep_until(os::Instant deadline);

/// Returns a stream's width and abilities, taking COLUMNS, NO_COLOR, TERM and the locale into
/// account.
Display detect_display(int stream = STDOUT_FILENO);

}  // namespace gwatt::app

// Names signals for messages.
#pragma once

#include <string>

#include "lib/text/strings.hpp"

namespace gwatt::os {

/// Returns a name such as `SIGKILL`.
inline std::string signal_name(int signal) {
  const std::vector<std::string_view> names = text::words(
      "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP "
      "TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS");
  const auto position = static_cast<std::size_t>(signal - 1);
  return position < names.size() ? "SIG" + std::string(names[position])
                                 : "signal " + std::to_string(signal);
}

}  // namespace gwatt::os

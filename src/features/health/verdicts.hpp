// Formats the results of `gwatt doctor` as text.
#pragma once

#include "lib/sysinfo/doctor/doctor.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Shows commands, and advice that starts with `#`. They are neither wrapped nor cut, so that they
/// can be copied.
std::string steps_text(const std::string& steps, std::size_t indent, const Display& display);

/// Gives each passed check one line, and then each problem with its evidence and its fix.
std::string verdicts_text(const std::vector<doctor::CheckResult>& results, bool simulated,
                          bool shows_skipped, const Display& display);

}  // namespace gwatt::app

// Formats the results of `gwatt doctor` as text.
#pragma once

#include "lib/sysinfo/doctor/doctor.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Gives each passed check one line, and then each problem with its evidence and its fix.
std::string verdicts_text(const std::vector<doctor::CheckResult>& results, bool simulated,
                          bool shows_skipped, const Display& display);

}  // namespace gwatt::app

#pragma once

#include "lib/sysinfo/doctor/doctor.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// What is well in a line each, then what is not, with its evidence and its fix.
std::string verdicts_text(const std::vector<doctor::CheckResult>& results, bool simulated,
                          bool shows_skipped, const Display& display);

}  // namespace gwatt::app

// Numbers as they are typed in options. Each function throws Error, saying what it takes.
#pragma once

#include <string>

#include "control/knobs.hpp"

namespace gwatt::cli {

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most);

/// Perhaps with its unit.
double parse_setting(control::Knob knob, std::string_view typed);

}  // namespace gwatt::cli

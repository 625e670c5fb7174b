// Numbers as they are typed in options. Each function throws Error, saying what it takes.
#pragma once

#include <string>

#include "control/knobs.hpp"

namespace gwatt::cli {

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most);

/// MiB, from a text such as `20G` or `512MiB`. Every unit is binary, and a bare number is MiB.
double parse_size(const std::string& option, const std::string& typed);

/// Perhaps with its unit.
double parse_setting(control::Knob knob, std::string_view typed);

}  // namespace gwatt::cli

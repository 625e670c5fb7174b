// Command lines as the names of processes.
#pragma once

#include <string>
#include <string_view>

namespace gwatt::text {

/// Whether a word of it is a script's file, or Python's -m names a module.
bool names_script(std::string_view command);

/// Without the folders of the program and its script, so that a narrow column still shows both:
/// `python train.py --lr 0.1`.
std::string short_command(std::string_view command);

}  // namespace gwatt::text

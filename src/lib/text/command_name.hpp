// Shortens command lines so that they can serve as the names of processes.
#pragma once

#include <string>
#include <string_view>

namespace gwatt::text {

/// Returns whether the command names a script's file, or a module with Python's -m.
bool names_script(std::string_view command);

/// Removes the directories of the program and its script, so that a narrow column still shows both,
/// as in `python train.py --lr 0.1`.
std::string short_command(std::string_view command);

}  // namespace gwatt::text

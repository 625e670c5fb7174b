// Puts the hook on PYTHONPATH without changing what a job's own script makes of that variable.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gwatt::app {

/// Returns the command's words, and the start of each of the first few that is a file.
std::string text_of_scripts(const std::string& program, const std::vector<std::string>& words);

/// Returns the variable's value for the job, or nothing if setting it at all would mislead the
/// job's `scripts`. `before` is empty if it is not set.
std::optional<std::string> python_path_with(const std::string& hook, const std::string& before,
                                            std::string_view scripts);

}  // namespace gwatt::app

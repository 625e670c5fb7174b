// Completion for shells. Their scripts only relay: gwatt itself is asked at each Tab.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/usage/syntax.hpp"

namespace gwatt::cli {

/// For bash, zsh or fish.
std::string completion_script(std::string_view shell);

/// `words` follow `gwatt`, and the last is the one being typed. The answer's first line is
/// `files`, `directories`, `command N` if another command begins after N words, or `words`.
/// Then each further line has a word, a tab and its meaning.
std::string complete(const Syntax& syntax, const std::vector<std::string>& words);

}  // namespace gwatt::cli

#pragma once

#include <string>

#include "cli/usage/syntax.hpp"

namespace gwatt::cli {

/// What --help prints, for a command or for `syntax.bare`.
std::string help_text(const Syntax& syntax, const Command& command, std::size_t columns);

/// gwatt(1), in roff.
std::string manual_page(const Syntax& syntax);

}  // namespace gwatt::cli

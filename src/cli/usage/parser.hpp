#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/usage/syntax.hpp"

namespace gwatt::cli {

struct Invocation {
  const Command* command;
  enum class Wish : std::uint8_t { run, help, version } wish;
};

/// Fills in the options' targets. Throws Error, saying what is wrong and what may have been meant.
Invocation parse_arguments(const Syntax& syntax, std::vector<std::string> words);

}  // namespace gwatt::cli

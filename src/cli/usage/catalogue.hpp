#pragma once

#include <optional>
#include <string>

#include "cli/usage/syntax.hpp"

namespace gwatt::cli {

/// The options that go with every command, as they were typed.
struct TypedSource {
  std::optional<std::string> gpus, from, nvml, sysroot;
  bool demo = false;
};

/// Every command and option. `syntax` and `source` are referred to, and must stay where they are.
void declare_commands(Syntax& syntax, TypedSource& source);

}  // namespace gwatt::cli

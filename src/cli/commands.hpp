// The commands. Each is one thin file in commands/, and one name in `declare_commands`.
#pragma once

#include <optional>
#include <string>
#include "cli/usage/syntax.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

Command top_command();
Command pick_command();
Command stat_command();
Command run_command();
Command report_command();
Command record_command();
Command lock_command();
Command tune_command();
Command clocks_command();
Command info_command();
Command doctor_command();
Command serve_command();
Command metrics_command();
Command fields_command();
Command capture_command();

/// What plain `gwatt` does. Returns the exit status.
int print_table(const SourceOptions& source);

/// The options that go with every command, as they were typed.
struct TypedSource {
  std::optional<std::string> gpus, from, nvml, sysroot;
  bool demo = false;
};

/// Every command and option. `syntax` and `source` are referred to, and must stay where they are.
void declare_commands(Syntax& syntax, TypedSource& source);

}  // namespace gwatt::app

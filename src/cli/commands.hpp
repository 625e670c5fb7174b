// Declares the commands. To add one, write a thin file in commands/, declare it here, and list it
// in `declare_commands`.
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
Command compare_command();
Command record_command();
Command lock_command();
Command tune_command();
Command govern_command();
Command clocks_command();
Command info_command();
Command doctor_command();
Command health_command();
Command serve_command();
Command metrics_command();
Command fields_command();
Command capture_command();

/// Runs plain `gwatt`, which prints the table. Returns the exit status.
int print_table(const SourceOptions& source);

/// The options that every command accepts, as the user typed them.
struct SourceArguments {
  std::optional<std::string> gpus, from, columns, gpu_count, nvml, sysroot, hosts;
  bool demo = false;
};

/// Fills in every command and option. They keep pointers to `syntax` and `source`, so neither may
/// move.
void declare_commands(Syntax& syntax, SourceArguments& source);

}  // namespace gwatt::app

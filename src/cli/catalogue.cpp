#include "cli/commands.hpp"

#include "cli/options.hpp"
#include "features/lock/restore.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

Command root(SourceArguments& to) {
  return {"",
          "[COMMAND]",
          "What your GPUs are doing, who is using them, and what it costs",
          "Without a command, gwatt prints a table of GPUs and their processes. `gwatt COMMAND "
          "--help` tells more of each.",
          {{"--gpu", "LIST", &to.gpus, "Indices, UUIDs, PCI addresses, or `visible`",
            [] { return Option::Words{"visible"}; }},
           {"--from", "FILE", &to.from, "A recording, or a log of nvidia-smi or another tool"},
           {"--columns", "LIST", &to.columns, "Names for the columns of a CSV in that file"},
           {"--gpu-count", "N", &to.gpu_count, "The GPUs in a CSV that has no index"},
           {"--hosts", "LIST", &to.hosts, "Other machines: SSH destinations, URLs, or @FILE"},
           {"--demo", "", &to.demo, "Simulated GPUs; GWATT_SIM chooses which"},
           {"--nvml", "FILE", &to.nvml, "The NVML library to load"},
           {"--sysroot", "DIR", &to.sysroot, "Find /sys, /proc, /etc and /var under DIR"}},
          {"gwatt", "gwatt --demo top", "gwatt run -- python train.py"},
          print_table};
}

Command restore_command() {
  return {"restore",
          "",
          "Puts back what a dead lease has left",
          "That is only needed if gwatt-guard was killed too.",
          {},
          {"gwatt restore"},
          restore_settings};
}

using OptionalWord = std::optional<std::string>;

Command completions() {
  const auto shell = std::make_shared<OptionalWord>();
  const auto print_script = [](const SourceOptions&, const OptionalWord& name) {
    if (!name) throw Error(Failure::usage, "name the shell. For example: gwatt completions bash");
    print(completion_script(*name));
  };
  return {"completions",
          "bash|zsh|fish",
          "The script that makes a shell's Tab key know gwatt",
          "Load it in the shell's start-up file, unless a package has installed it.",
          {{"SHELL", "bash|zsh|fish", shell.get(), "The shell"}},
          {"source <(gwatt completions bash)"},
          bind_options(print_script, shell),
          false};
}

Command manual(const Syntax& syntax) {
  const auto print_page = [&](const SourceOptions&) {
    return print_result(manual_page(syntax), 0);
  };
  return {"manual",
          "",
          "The man page, in roff",
          "It has the help of every command.",
          {},
          {"gwatt manual | man -l -"},
          print_page,
          false};
}

Command help(const Syntax& syntax) {
  const auto topic = std::make_shared<OptionalWord>();
  const auto print_help = [&](const SourceOptions&, const OptionalWord& name) {
    print(help_text(syntax, name ? syntax.at(*name) : syntax.root, detect_display().columns));
  };
  return {"help",
          "[COMMAND]",
          "What a command does, with examples",
          "It is the same as --help.",
          {{"COMMAND", "", topic.get(), "Without it, the list of commands"}},
          {"gwatt help run"},
          bind_options(print_help, topic),
          false};
}

}  // namespace

void declare_commands(Syntax& syntax, SourceArguments& source) {
  syntax.root = root(source);
  syntax.commands = {top_command(),     pick_command(),    stat_command(),    run_command(),
                     report_command(),  compare_command(), record_command(),  lock_command(),
                     tune_command(),    govern_command(),  clocks_command(),  restore_command(),
                     info_command(),    doctor_command(),  health_command(),  serve_command(),
                     metrics_command(), fields_command(),  capture_command(), completions(),
                     manual(syntax),    help(syntax)};
}

}  // namespace gwatt::app

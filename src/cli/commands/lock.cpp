#include "cli/options.hpp"
#include "features/run/launcher.hpp"
#include "lib/control/lease.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

control::SettingValues requested_settings(const LockOptions& options) {
  control::SettingValues wanted;
  for (const auto& [kind, typed] : options.settings()) wanted[kind] = parse_setting(kind, typed);
  if (wanted.empty() || options.command.empty()) {
    usage_error(
        "give a setting and a command. For example: gwatt lock --gpu 0 "
        "--gpu-clock 1200 -- ./benchmark");
  }
  return wanted;
}

int run_lock(const SourceOptions& source, const LockOptions& options) {
  const control::SettingValues wanted = requested_settings(options);
  const std::string program = find_program(options.command.front());
  control::Lease lease(source.settings, live_selection(source));
  lease.set_override(options.overrides);
  for (const std::string& notice : lease.hold(wanted)) warn(notice);
  if (lease.devices().front().simulated)
    warn("holding a simulated GPU at " + control::describe_values(lease.held()));
  for (const std::string& objection : lease.overridden()) warn("warning: " + objection);

  Launcher launcher(source.settings, SudoCaller::find());
  const int status = launcher.run(program, options.command).status;
  bool is_clean = lease.losses().empty();
  for (const std::string& loss : lease.losses()) warn(loss);
  try {
    lease.release();
  } catch (const Error& error) {
    warn_of(error);
    is_clean = false;
  }
  launcher.reraise_ctrl_c(status);
  return status != 0 || is_clean ? status : static_cast<int>(Failure::failed);
}

}  // namespace

Command lock_command() {
  const auto to = std::make_shared<LockOptions>();
  return {"lock",
          "-- CMD...",
          "Holds clocks or a power limit while a command runs",
          "They are put back however it ends. That needs root, or gwatt-guard in sudoers.",
          {command_option(to->command),
           {"--gpu-clock", "MHZ", &to->gpu_clock, "The graphics clock"},
           {"--mem-clock", "MHZ", &to->mem_clock, "The memory clock"},
           {"--power-limit", "WATTS", &to->power_limit, "The power limit"},
           override_option(to->overrides)},
          {"gwatt lock --gpu 0 --gpu-clock 1200 -- ./benchmark"},
          bind_options(run_lock, to)};
}

}  // namespace gwatt::app

#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "lib/control/lease.hpp"

namespace gwatt::cli {
namespace {

using control::SettingKind;

control::SettingValues wanted_by(const LockOptions& options) {
  control::SettingValues wanted;
  const auto add = [&](SettingKind knob, const std::optional<std::string>& typed) {
    if (typed) wanted[knob] = parse_setting(knob, *typed);
  };
  add(SettingKind::gpu_clock, options.gpu_clock);
  add(SettingKind::mem_clock, options.mem_clock);
  add(SettingKind::power_limit, options.power_limit);
  if (wanted.empty() || options.command.empty()) {
    throw Error(Failure::usage,
                "give a setting and a command. For example: gwatt lock --gpu 0 "
                "--gpu-clock 1200 -- ./benchmark");
  }
  return wanted;
}

}  // namespace

int run_lock(const SourceOptions& source, const LockOptions& options) {
  const control::SettingValues wanted = wanted_by(options);
  const std::string program = find_program(options.command.front());
  control::Lease lease(source.settings, live_selection(source));
  lease.set_override(options.overrides);
  for (const std::string& notice : lease.hold(wanted)) tell(notice);
  if (lease.devices().front().simulated)
    tell("holding a simulated GPU at " + control::describe_values(lease.held()));
  for (const std::string& objection : lease.overridden()) tell("warning: " + objection);

  Launcher launcher(source.settings);
  launcher.run_as_caller_of_sudo();
  const int status = launcher.run(program, options.command).status;
  bool is_in_order = lease.losses().empty();
  for (const std::string& loss : lease.losses()) tell(loss);
  try {
    lease.release();
  } catch (const Error& error) {
    tell(error);
    is_in_order = false;
  }
  launcher.die_of_ctrl_c(status);
  return status != 0 || is_in_order ? status : static_cast<int>(Failure::failed);
}

}  // namespace gwatt::cli

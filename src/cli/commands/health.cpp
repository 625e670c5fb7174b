// `gwatt health`.
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "features/health/health_views.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct HealthOptions {
  bool json = false;
  std::optional<std::string> expected_gpus, kernel_log, caller, timeout;
};

MachineHealth health_for(const SourceOptions& source, const HealthOptions& options) {
  if (source.from == "-" && options.kernel_log == "-")
    usage_error("only one of --from and --kernel-log can be standard input");
  HealthRequest request{.kernel_log = options.kernel_log};
  if (options.expected_gpus)
    request.expected_gpus = parse_count("--expect-gpus", *options.expected_gpus, 0, 1024);
  if (options.timeout)
    request.timeout = os::from_seconds(parse_seconds("--timeout", *options.timeout, 1, 600));
  return check_health(source, request);
}

int run_health(const SourceOptions& source, const HealthOptions& options) {
  const HealthCaller* const caller =
      find_by(health_callers, options.caller.value_or(""), &HealthCaller::name);
  const auto exit_status = [&](HealthStatus status) {
    return caller != nullptr              ? caller->statuses.at(static_cast<std::size_t>(status))
           : status == HealthStatus::fail ? 1
                                          : 0;
  };
  MachineHealth machine;
  try {
    machine = health_for(source, options);
  } catch (const Error& error) {
    if (caller == nullptr) throw;
    // A check that could not be made must not drain a node.
    warn_of(error);
    return print_result(options.json ? "" : line_for(*caller, HealthStatus::unknown, error.what()),
                        exit_status(HealthStatus::unknown));
  }
  const HealthStatus status = machine.status();
  return print_result(options.json        ? health_json(machine)
                      : caller != nullptr ? line_for(*caller, status, health_summary(machine))
                                          : health_text(machine, detect_display()),
                      exit_status(status));
}

}  // namespace

Command health_command() {
  const auto to = std::make_shared<HealthOptions>();
  return {
      "health",
      "",
      "Which GPU is broken, and what to do about it",
      "It changes nothing, and exits 1 if a GPU fails.",
      {json_option(to->json),
       {"--expect-gpus", "N", &to->expected_gpus, "Fail if there are fewer GPUs"},
       {"--kernel-log", "FILE", &to->kernel_log, "Saved dmesg or journal text, to find Xids in"},
       {"--for", "slurm|nagios|npd", &to->caller, "One line, and that caller's exit status"},
       {"--timeout", "TIME", &to->timeout, "Fail a driver that takes longer (default 4s)"}},
      {"gwatt health", "gwatt health --expect-gpus 8 --for nagios"},
      bind_options(run_health, to)};
}

}  // namespace gwatt::app

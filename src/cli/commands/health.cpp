// `gwatt health`.
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "features/health/health_views.hpp"
#include "features/health/hosts_health.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct HealthOptions {
  bool json = false;
  std::optional<std::string> expected_gpus, kernel_log, caller, timeout;
};

// The result of a check, in each of its forms.
struct Verdict {
  HealthStatus status = HealthStatus::unknown;
  std::string summary, shown;
  bool is_incomplete = false;  ///< Some host has not answered.
};

Verdict health_for(const SourceOptions& source, const HealthOptions& options) {
  if (source.from == "-" && options.kernel_log == "-")
    usage_error("only one of --from and --kernel-log can be standard input");
  HealthRequest request{.kernel_log = options.kernel_log};
  if (options.expected_gpus)
    request.expected_gpus = parse_count("--expect-gpus", *options.expected_gpus, 0, 1024);
  if (options.timeout)
    request.timeout = os::from_seconds(parse_seconds("--timeout", *options.timeout, 1, 600));
  if (!source.hosts.empty()) {
    const HostsHealth all = check_hosts_health(source, request);
    return {all.status(), all.summary(), options.json ? all.json() : all.text(detect_display()),
            all.has_unreachable()};
  }
  const MachineHealth machine = check_health(source, request);
  return {machine.status(), health_summary(machine),
          options.json ? health_json(machine) : health_text(machine, detect_display())};
}

int run_health(const SourceOptions& source, const HealthOptions& options) {
  const HealthCaller* const caller =
      find_by(health_callers, options.caller.value_or(""), &HealthCaller::name);
  Verdict verdict;
  const auto exit_status = [&](HealthStatus status) {
    return caller != nullptr              ? caller->statuses.at(static_cast<std::size_t>(status))
           : status == HealthStatus::fail ? 1
           : verdict.is_incomplete        ? static_cast<int>(Failure::absent)
                                          : 0;
  };
  try {
    verdict = health_for(source, options);
  } catch (const Error& error) {
    if (caller == nullptr) throw;
    // A check that could not be made must not drain a node.
    warn_of(error);
    return print_result(options.json ? "" : line_for(*caller, HealthStatus::unknown, error.what()),
                        exit_status(HealthStatus::unknown));
  }
  return print_result(caller != nullptr && !options.json
                          ? line_for(*caller, verdict.status, verdict.summary)
                          : verdict.shown,
                      exit_status(verdict.status));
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

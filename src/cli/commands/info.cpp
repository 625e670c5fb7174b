// `gwatt info` and `gwatt doctor`, which gather the same facts.
#include <future>

#include "cli/options.hpp"
#include "features/exporter/user_names.hpp"
#include "features/health/verdicts.hpp"
#include "features/info/info_page.hpp"
#include "lib/os/environment.hpp"
#include "lib/sysinfo/info_json.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct InspectionOptions {
  std::optional<std::string> python, timeout;
  bool json = false, no_import = false;
};

struct InfoOptions : InspectionOptions {
  bool markdown = false;
};

struct DoctorOptions : InspectionOptions {
  bool all = false;
};

std::vector<Option> inspection_options(InspectionOptions& to, Option more) {
  return {json_option(to.json),
          more,
          {"--python", "PATH", &to.python, "This Python or environment, not the active one"},
          {"--no-import", "", &to.no_import, "Read only what is installed, and import nothing"},
          {"--timeout", "TIME", &to.timeout, "For each import (default 30s)"}};
}

sysinfo::PythonRequest request_of(const InspectionOptions& options) {
  sysinfo::PythonRequest request{options.python, {}};
  if (options.timeout)
    request.timeout = os::from_seconds(parse_seconds("--timeout", *options.timeout, 0.001, 3600));
  return request;
}

struct SystemFacts {
  sysinfo::MachineInfo machine;
  sysinfo::PythonEnvironment environment;
};

// The driver and Python are started concurrently.
SystemFacts gather_facts(const SourceOptions& source, const InspectionOptions& options,
                         const Query& query) {
  const sysinfo::PythonRequest request = request_of(options);
  auto machine = std::async(std::launch::async | std::launch::deferred,
                            [&, selection = live_selection(source)] {
                              return sysinfo::MachineInfo(source.settings, selection, query);
                            });
  sysinfo::PythonEnvironment environment = read_environment(
      request, options.no_import ? sysinfo::ImportPolicy::none : sysinfo::ImportPolicy::all);
  return {machine.get(), std::move(environment)};
}

void run_info(const SourceOptions& source, const InfoOptions& options) {
  if (!source.is_this_machine())
    usage_error("no log describes a machine's software. Leave out --from");
  if (options.json && options.markdown) usage_error("give only one of --json and --markdown");
  const bool is_here = source.settings.sysroot.empty();
  auto lookup = std::async(std::launch::async | std::launch::deferred,
                           [&] { return is_here ? sysinfo::own_ip_address() : Value(); });
  const auto [machine, environment] = gather_facts(source, options, {});
  const Value address = lookup.get();
  if (options.json) return print(info_json(machine, address, environment) + "\n");
  const std::vector<InfoSection> sections = info_sections(machine, address, environment);
  if (!options.markdown) return print(info_text(sections, detect_display()));
  const std::string caller_of_sudo = os::get_env("SUDO_USER").value_or("");
  print(info_markdown(sections, {os::get_env("HOME").value_or(""),
                                 caller_of_sudo.empty() ? own_user_name() : caller_of_sudo,
                                 machine.snapshot.hostname.text_or(""), address.text_or("")}));
}

int run_doctor(const SourceOptions& source, const DoctorOptions& options) {
  std::vector<doctor::CheckResult> results;
  bool simulated = false;
  if (!source.is_this_machine()) {
    const Snapshot last = open_origin(source, warn)->latest(Query::everything());
    results = doctor::run_checks(last);
    simulated = last.simulated;
  } else {
    const auto [machine, environment] = gather_facts(source, options, doctor::doctor_query());
    results = doctor::run_checks(machine, environment, request_of(options).timeout);
    simulated = machine.snapshot.simulated;
  }
  const auto status_of = [](const doctor::CheckResult& result) { return result.verdict.status; };
  const bool has_failed = contains(results, doctor::CheckStatus::fail, status_of);
  return print_result(options.json
                          ? results_json(results, simulated) + "\n"
                          : verdicts_text(results, simulated, options.all, detect_display()),
                      has_failed ? static_cast<int>(Failure::failed) : 0);
}

}  // namespace

Command info_command() {
  const auto to = std::make_shared<InfoOptions>();
  return {"info",
          "",
          "What this machine and its Python offer ML",
          "That is the CPU, its limits, GPUs, drivers and frameworks.",
          inspection_options(*to, {"--markdown", "", &to->markdown,
                                   "For a bug report, without host, address or user"}),
          {"gwatt info --markdown", "gwatt info --json --no-import --python .venv"},
          bind_options(run_info, to)};
}

Command doctor_command() {
  const auto to = std::make_shared<DoctorOptions>();
  return {"doctor",
          "",
          "Why a framework does not see the GPU, and the fix",
          "It changes nothing, and exits 1 if a check fails.",
          inspection_options(*to, {"--all", "", &to->all, "List the checks that were skipped too"}),
          {"gwatt doctor --python .venv"},
          bind_options(run_doctor, to)};
}

}  // namespace gwatt::app

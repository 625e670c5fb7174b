// `gwatt info` and `gwatt doctor`, which gather the same facts.

#include <unistd.h>

#include <future>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "cli/user_names.hpp"
#include "lib/os/environment.hpp"
#include "lib/sysinfo/info_json.hpp"
#include "views/info_page.hpp"
#include "views/verdicts.hpp"

namespace gwatt::cli {
namespace {

sysinfo::PythonRequest request_of(const InspectionOptions& options) {
  sysinfo::PythonRequest request{options.python, {}};
  if (options.timeout)
    request.timeout = os::from_seconds(parse_seconds("--timeout", *options.timeout, 0.001, 3600));
  return request;
}

struct Facts {
  sysinfo::MachineInfo machine;
  sysinfo::PythonEnvironment environment;
};

// The driver and Python start side by side.
Facts gather(const SourceOptions& source, const InspectionOptions& options, const Query& query) {
  const sysinfo::PythonRequest request = request_of(options);
  auto machine = std::async(std::launch::async | std::launch::deferred,
                            [&, selection = live_selection(source)] {
                              return sysinfo::MachineInfo(source.settings, selection, query);
                            });
  sysinfo::PythonEnvironment environment = read_environment(
      request, options.no_import ? sysinfo::ImportPolicy::none : sysinfo::ImportPolicy::all);
  return {machine.get(), std::move(environment)};
}

}  // namespace

void run_info(const SourceOptions& source, const InfoOptions& options) {
  if (source.from)
    throw Error(Failure::usage, "no log describes a machine's software. Leave out --from");
  if (options.json && options.markdown)
    throw Error(Failure::usage, "give only one of --json and --markdown");
  const bool is_here = source.settings.sysroot.empty();
  auto lookup = std::async(std::launch::async | std::launch::deferred,
                           [&] { return is_here ? sysinfo::own_ip_address() : Value(); });
  const auto [machine, environment] = gather(source, options, {});
  const Value address = lookup.get();
  if (options.json) return print(info_json(machine, address, environment) + "\n");
  const std::vector<views::InfoSection> sections =
      views::info_sections(machine, address, environment);
  if (!options.markdown) return print(views::info_text(sections, detect_display()));
  const std::string caller_of_sudo = os::get_env("SUDO_USER").value_or("");
  print(views::info_markdown(
      sections,
      {os::get_env("HOME").value_or(""), caller_of_sudo.empty() ? own_user_name() : caller_of_sudo,
       machine.snapshot.hostname.text_or(""), address.text_or("")}));
}

int run_doctor(const SourceOptions& source, const DoctorOptions& options) {
  std::vector<doctor::CheckResult> results;
  bool simulated = false;
  if (source.from) {
    const Snapshot last = Feed(source, Query::everything()).latest();
    results = doctor::run_checks(last);
    simulated = last.simulated;
  } else {
    const auto [machine, environment] = gather(source, options, doctor::doctor_query());
    results = doctor::run_checks(machine, environment, request_of(options).timeout);
    simulated = machine.snapshot.simulated;
  }
  const auto has_failed = [](const doctor::CheckResult& result) {
    return result.verdict.status == doctor::CheckStatus::fail;
  };
  return print_result(
      options.json ? results_json(results, simulated) + "\n"
                   : views::verdicts_text(results, simulated, options.all, detect_display()),
      std::ranges::any_of(results, has_failed) ? static_cast<int>(Failure::failed) : 0);
}

}  // namespace gwatt::cli

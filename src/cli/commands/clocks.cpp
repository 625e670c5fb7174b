#include "cli/options.hpp"
#include "features/lock/clock_list.hpp"
#include "features/lock/restore.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

void run_clocks(const SourceOptions& source, bool as_json) {
  const auto statuses = control::read_control_statuses(source.settings, live_selection(source));
  print(as_json ? control::control_statuses_json(statuses, source.settings.demo) + "\n"
                : clock_list(statuses, detect_display()));
  if (statuses.empty()) warn("no GPU found. `gwatt` tells why");
  warn_of_abandoned_leases(source);
}

}  // namespace

Command clocks_command() {
  const auto as_json = std::make_shared<bool>();
  return {"clocks",
          "",
          "What can be locked, and who holds it",
          "It changes nothing.",
          {json_option(*as_json)},
          {"gwatt clocks --gpu 0"},
          bind_options(run_clocks, as_json)};
}

}  // namespace gwatt::app

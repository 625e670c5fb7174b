#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "views/clock_list.hpp"

namespace gwatt::cli {

void run_clocks(const SourceOptions& source, const ClocksOptions& options) {
  const auto overviews = control::read_control_statuses(source.settings, live_selection(source));
  print(options.json ? control::control_statuses_json(overviews, source.settings.demo) + "\n"
                     : views::clock_list(overviews, detect_display()));
  if (overviews.empty()) tell("no GPU found. `gwatt` tells why");
  warn_of_dead_leases(source);
}

void warn_of_dead_leases(const SourceOptions& source) {
  if (source.from) return;
  const control::TargetMachine world = control::target_machine_of(source.settings);
  if (control::abandoned_lease_warnings(world).empty())
    return;  // Numbering the GPUs takes a driver.
  for (const std::string& warning :
       control::abandoned_lease_warnings(world, control::find_devices(source.settings, {}))) {
    tell("warning: " + warning);
  }
}

}  // namespace gwatt::cli

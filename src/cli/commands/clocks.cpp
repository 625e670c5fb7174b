

#include "cli/options.hpp"
#include "features/lock/clock_list.hpp"
#include "features/lock/restore.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct ClocksOptions {
  bool json = false;
};

void run_clocks(const SourceOptions& source, const ClocksOptions& options) {
  const auto overviews = control::read_control_statuses(source.settings, live_selection(source));
  print(options.json ? control::control_statuses_json(overviews, source.settings.demo) + "\n"
                     : clock_list(overviews, detect_display()));
  if (overviews.empty()) warn("no GPU found. `gwatt` tells why");
  warn_of_dead_leases(source);
}

}  // namespace

Command clocks_command() {
  const auto to = std::make_shared<ClocksOptions>();
  return {"clocks",
          "",
          "What can be locked, and who holds it",
          "It changes nothing.",
          {json_option(to->json)},
          {"gwatt clocks --gpu 0"},
          calling(run_clocks, to)};
}

}  // namespace gwatt::app

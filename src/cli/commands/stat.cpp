#include "cli/options.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct StatOptions {
  TickOptions ticks;
  std::string fields{StatLines::default_fields};
  bool csv = false;
};

void run_stat(const SourceOptions& source, const StatOptions& options) {
  succeed_on_interrupt();
  const StreamPlan plan = options.ticks.plan();
  print_stat_lines(source, plan,
                   StatLines((source.hosts.empty() ? "" : "hostname,") + options.fields),
                   options.csv);
}

}  // namespace

Command stat_command() {
  const auto to = std::make_shared<StatOptions>();
  return {
      "stat",
      "[DELAY [COUNT]]",
      "One line of JSON or CSV for each GPU, tick by tick",
      "An absent value is null, and `missing` gives the reason. --fields also takes rails, "
      "sensors, cores and engines, or one of them, such as rail.VDD_IN or core.0.clock.",
      {delay_option(to->ticks),
       count_option(to->ticks),
       {"--fields", "LIST", &to->fields, "Names from `gwatt fields`, or `all`", StatLines::names},
       {"--csv", "", &to->csv, "CSV instead of JSON"}},
      {"gwatt stat 0.5", "gwatt stat 1 60 --csv --gpu 0 --fields time,power,temp,throttle",
       "gwatt stat --fields time,swap_used,cores"},
      bind_options(run_stat, to)};
}

}  // namespace gwatt::app

#include "features/pick/pick.hpp"
#include "cli/options.hpp"
#include "features/pick/pick_hosts.hpp"

namespace gwatt::app {
namespace {

struct PickOptions {
  std::vector<std::string> command;
  std::string count = "1";
  std::optional<std::string> free, timeout;
  bool wait = false;
};

int run_pick(const SourceOptions& source, const PickOptions& options) {
  constexpr double max_wait = 1e9;  // Seconds. More would overflow the clock.
  PickPlan plan{options.command, parse_count("-n", options.count, 1, 1024)};
  if (options.free) plan.free_mib = parse_size("--free", *options.free);
  if (options.wait) plan.seconds_to_wait = max_wait;
  if (options.timeout)
    plan.seconds_to_wait = parse_seconds("--timeout", *options.timeout, 0, max_wait);
  return source.hosts.empty() ? pick_gpus(source, plan) : pick_on_hosts(source, plan);
}

}  // namespace

Command pick_command() {
  const auto to = std::make_shared<PickOptions>();
  return {
      "pick",
      "[-- CMD...]",
      "Chooses free GPUs, and reserves them for a command",
      "Without one, it prints the value for CUDA_VISIBLE_DEVICES, and reserves nothing.",
      {command_option(to->command),
       {"-n,--count", "N", &to->count, "How many GPUs (default 1)"},
       {"--free", "SIZE", &to->free, "Also share a GPU that has this much free, such as 20G"},
       {"--wait", "", &to->wait, "Wait until enough are free"},
       {"--timeout", "TIME", &to->timeout, "Wait no longer than 90s, 30m or 2h"}},
      {"gwatt pick -n 2 --free 20G --wait -- python train.py", "gwatt pick --hosts node1,node2"},
      bind_options(run_pick, to)};
}

}  // namespace gwatt::app

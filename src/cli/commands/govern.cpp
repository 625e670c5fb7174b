#include "features/govern/govern.hpp"
#include "cli/run_options.hpp"

namespace gwatt::app {
namespace {

struct GovernOptions : RunOptions {
  std::optional<std::string> max_slowdown, max_latency, counter;
  bool lowers_idle = false, overrides = false;
};

int run_govern(const SourceOptions& source, const GovernOptions& options) {
  GovernorBounds bounds;
  bounds.lowers_idle = options.lowers_idle;
  if (options.max_latency) {
    bounds.max_latency = parse_seconds("--max-latency", *options.max_latency, 0.0001, 3600);
    bounds.max_slowdown.reset();
  }
  if (options.max_slowdown) {
    bounds.max_slowdown = parse_percent("--max-slowdown", *options.max_slowdown);
    if (bounds.max_slowdown == 0.0)
      usage_error("--max-slowdown 0 leaves no time for trials. Give more, or use `gwatt run`");
  }
  return govern(source, options.plan(source, "govern"),
                {bounds, options.counter, options.overrides});
}

}  // namespace

Command govern_command() {
  const auto to = std::make_shared<GovernOptions>();
  return with_options(
      {"govern",
       "-- CMD...",
       "Makes a running job cheaper, within a bound on its slowdown",
       "It is `gwatt run` at the cheapest clock, and needs the same permission as `gwatt lock`.",
       {{"--max-slowdown", "PERCENT", &to->max_slowdown, "Over the whole run (default 5)"},
        {"--max-latency", "TIME", &to->max_latency, "A server's time per token, such as 40ms"},
        {"--lower-idle", "", &to->lowers_idle, "Give an idle server the lowest clock"},
        {"--counter", "NAME", &to->counter, "Judge progress by this counter"},
        override_option(to->overrides)},
       {"gwatt govern --html run.html -- python train.py",
        "gwatt govern --pid 4242 --max-latency 40ms"},
       bind_options(run_govern, to)},
      {to->options()});
}

}  // namespace gwatt::app

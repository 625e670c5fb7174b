#include "features/tune/tune.hpp"
#include "cli/options.hpp"
#include "features/tune/sweep.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

struct TuneOptions : LockOptions {
  std::string repeat = "3", warmup = "1", max_slowdown = "5";
  std::optional<std::string> steps, summary, html, part;
  bool json = false, force = false;
  ProgressArguments progress;
};

int run_tune(const SourceOptions& source, const TuneOptions& options) {
  if (options.command.empty())
    usage_error("give a command. For example: gwatt tune --gpu 0 -- ./benchmark");
  SweptValues values;
  for (const auto& [kind, list] : options.settings()) {
    std::vector<double>& own = values[kind];
    if (list == "auto") continue;
    for (const std::string_view typed : text::split(list, ','))
      own.push_back(parse_setting(kind, typed));
  }
  return tune(
      source,
      {options.command, values,
       options.steps ? std::optional(parse_count("--steps", *options.steps, 2, 200)) : std::nullopt,
       parse_count("--repeat", options.repeat, 1, 1000),
       parse_count("--warmup", options.warmup, 0, 1000),
       parse_percent("--max-slowdown", options.max_slowdown), options.summary, options.html,
       options.part, options.json, options.force, options.overrides, options.progress.parsed()});
}

}  // namespace

Command tune_command() {
  const auto to = std::make_shared<TuneOptions>();
  const auto automatic = [] { return Option::Words{"auto"}; };
  return with_options(
      {"tune",
       "-- CMD...",
       "Finds the clock at which a command is cheapest",
       "It runs the command at each setting, and needs the same permission as `gwatt lock`.",
       {command_option(to->command),
        {"--gpu-clock", "LIST", &to->gpu_clock, "MHz, as 900,1200,1500, or `auto` (the default)",
         automatic},
        {"--mem-clock", "LIST", &to->mem_clock, "MHz, or `auto`", automatic},
        {"--power-limit", "LIST", &to->power_limit, "Watts, or `auto`", automatic},
        {"--steps", "N", &to->steps, "How many values `auto` tries (default 8)"},
        {"--repeat", "N", &to->repeat, "Runs of each setting (default 3)"},
        {"--warmup", "N", &to->warmup, "Runs that do not count (default 1)"},
        {"--max-slowdown", "PERCENT", &to->max_slowdown, "What may be recommended (default 5)"},
        {"--part", "NAME", &to->part, "Judge this section or counter, or the whole `run`"},
        override_option(to->overrides),
        json_option(to->json),
        summary_option(to->summary),
        html_option(to->html),
        force_option(to->force)},
       {"gwatt tune --gpu 0 --max-slowdown 10 --html tune.html -- ./benchmark"},
       bind_options(run_tune, to)},
      {to->progress.options()});
}

}  // namespace gwatt::app

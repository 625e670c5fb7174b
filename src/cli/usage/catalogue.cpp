#include "cli/usage/catalogue.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/usage/completion.hpp"
#include "cli/usage/help.hpp"
#include "formats/stat_lines.hpp"

namespace gwatt::cli {
namespace {

template <class Options, class Run>
auto calling(Run run, const std::shared_ptr<Options>& options) {
  return [run, options](const SourceOptions& source) {
    if constexpr (std::is_void_v<decltype(run(source, *options))>) {
      run(source, *options);
      return 0;
    } else {
      return run(source, *options);
    }
  };
}

// Options that several commands have, so that they read the same everywhere.
Option json(bool& to) { return {"--json", "", &to, "Print it as JSON"}; }
Option force(bool& to) { return {"--force", "", &to, "Overwrite files that exist"}; }
Option html(std::optional<std::string>& to) {
  return {"--html", "FILE", &to, "Write it as a page with charts too"};
}
Option summary(std::optional<std::string>& to) {
  return {"--summary", "FILE", &to, "Write it as JSON too"};
}
Option command_line(std::vector<std::string>& to) {
  return {"CMD", "", &to, "The command and its arguments, after --"};
}
Option delay(TickOptions& to) {
  return {"DELAY", "", &to.delay, "Between ticks, such as 0.5 or 1m (default 1s)"};
}
Option count(TickOptions& to) {
  return {"COUNT", "", &to.count, "Ticks in all (default: until Ctrl+C)"};
}
Option prometheus(PrometheusOptions& to) {
  return {"--prometheus", "URL", &to.url, "A cluster, from what `gwatt serve` has exported"};
}
Option its_token(PrometheusOptions& to) {
  return {"--token-file", "FILE", &to.token_file, "That server's bearer token"};
}
Option no_tensor(bool& to) {
  return {"--no-tensor", "", &to, "Leave the profiling counters to DCGM or Nsight"};
}
std::vector<Option> inspection(InspectionOptions& to, Option more) {
  return {json(to.json),
          more,
          {"--python", "PATH", &to.python, "This Python or environment, not the active one"},
          {"--no-import", "", &to.no_import, "Read only what is installed, and import nothing"},
          {"--timeout", "TIME", &to.timeout, "For each import (default 30s)"}};
}

Command bare(TypedSource& to) {
  const auto table = std::make_shared<TopOptions>();
  table->once = true;
  return {"",
          "[COMMAND]",
          "What your GPUs are doing, who is using them, and what it costs",
          "Without a command, gwatt prints a table of GPUs and their processes. `gwatt COMMAND "
          "--help` tells more of each.",
          {{"--gpu", "LIST", &to.gpus, "Indices, UUIDs, PCI addresses, or `visible`",
            [] { return Option::Words{"visible"}; }},
           {"--from", "FILE", &to.from, "A recording, or a log of stat, nvidia-smi or tegrastats"},
           {"--demo", "", &to.demo, "Simulated GPUs; GWATT_SIM chooses which"},
           {"--nvml", "FILE", &to.nvml, "The NVML library to load"},
           {"--sysroot", "DIR", &to.sysroot, "Find /sys, /proc, /etc and /var under DIR"}},
          {"gwatt", "gwatt --demo top", "gwatt run -- python train.py"},
          calling(run_top, table)};
}

Command top() {
  const auto to = std::make_shared<TopOptions>();
  return {
      "top",
      "",
      "The live screen: GPUs, processes and their history",
      "There, h lists the keys and q quits. Without a terminal it prints the table.",
      {{"-1,--once", "", &to->once, "Print the table once, as plain `gwatt` does"},
       {"--json", "", &to->json, "Print one snapshot with every field, as JSON"},
       {"-d,--interval", "TIME", &to->interval, "Between readings (default 1s)"},
       {"--speed", "N", &to->speed, "Replay --from that many times as fast"},
       {"--sort", "COLUMN", &to->sort, "A heading of the processes, such as memory", sort_columns},
       {"--group", "user|job", &to->group, "Group the processes"},
       {"--filter", "TEXT", &to->filter, "Only processes that have these words"},
       {"--readonly", "", &to->readonly, "Never send a signal"},
       {"--ascii", "", &to->ascii, "Draw with ASCII alone"},
       {"--light", "", &to->light, "Darker colours, for a light background"},
       {"--no-mouse", "", &to->no_mouse, "Leave the mouse to the terminal"},
       no_tensor(to->no_tensor),
       prometheus(to->prometheus),
       its_token(to->prometheus)},
      {"gwatt top --group user --sort energy", "gwatt top --from night.jsonl.gz --speed 60",
       "gwatt top --prometheus http://monitor:9090"},
      calling(run_top, to)};
}

Command pick() {
  const auto to = std::make_shared<PickOptions>();
  return {"pick",
          "[-- CMD...]",
          "Chooses free GPUs, and reserves them for a command",
          "Without one, it prints the value for CUDA_VISIBLE_DEVICES, and reserves nothing.",
          {command_line(to->command),
           {"-n,--count", "N", &to->count, "How many GPUs (default 1)"},
           {"--free", "SIZE", &to->free, "Also share a GPU that has this much free, such as 20G"},
           {"--wait", "", &to->wait, "Wait until enough are free"},
           {"--timeout", "TIME", &to->timeout, "Wait no longer than 90s, 30m or 2h"}},
          {"gwatt pick -n 2 --free 20G --wait -- python train.py"},
          calling(run_pick, to)};
}

Command stat() {
  const auto to = std::make_shared<StatOptions>();
  return {
      "stat",
      "[DELAY [COUNT]]",
      "One line of JSON or CSV for each GPU, tick by tick",
      "An absent value is null, and `missing` gives the reason.",
      {delay(to->ticks),
       count(to->ticks),
       {"--fields", "LIST", &to->fields, "Names from `gwatt fields`, or `all`", StatLines::names},
       {"--csv", "", &to->csv, "CSV instead of JSON"}},
      {"gwatt stat 0.5", "gwatt stat 1 60 --csv --gpu 0 --fields time,power,temp,throttle"},
      calling(run_stat, to)};
}

Command run() {
  const auto to = std::make_shared<RunOptions>();
  return {"run",
          "-- CMD...",
          "Runs a command, and tells what it cost and what held it back",
          "The summary goes to standard error, and the command's status is passed on.",
          {command_line(to->command),
           summary(to->summary),
           html(to->html),
           {"-o,--output", "FILE", &to->recording, "Record every field, for `gwatt report`"},
           force(to->force),
           {"--repeat", "N", &to->repeat, "Run it N times, and give mean and spread"},
           {"--pid", "PID", &to->pid, "Measure a running process, until it ends or Ctrl+C"}},
          {"gwatt run --html run.html -- python train.py --epochs 3",
           "gwatt run --repeat 5 -- ./benchmark"},
          calling(run_run, to)};
}

Command report() {
  const auto to = std::make_shared<ReportOptions>();
  return {"report",
          "[FILE]",
          "The same summary, of a recording, a log or a cluster's job",
          "With --prometheus, --since 2h and --until 1h count back from now.",
          {{"FILE", "FILE", &to->file, "What --from reads; - is standard input"},
           json(to->json),
           html(to->html),
           force(to->force),
           {"--since", "TIME", &to->since, "From 90s or 5m into the file, 14:30, or a date"},
           {"--until", "TIME", &to->until, "Up to such a time"},
           {"--last", "TIME", &to->last, "Only the end, such as the last 12h"},
           {"--host", "NAME", &to->host, "One host of a file that has several"},
           {"--interval", "TIME", &to->interval, "Between the samples of a log without times"},
           prometheus(to->prometheus),
           its_token(to->prometheus),
           {"--job", "ID", &to->job, "There, this Slurm job on all its nodes"},
           {"--pod", "[NAMESPACE/]NAME", &to->pod, "Or this pod"},
           {"--user", "NAME", &to->user, "Or this user; with none of the three, all users"},
           {"--by", "user|job|pod|namespace", &to->by, "Only a table of GPU-hours and kWh"},
           {"--csv", "", &to->csv, "Print that table as CSV"}},
          {"gwatt report night.jsonl.gz --since 5m --until 1h --html night.html",
           "gwatt report --prometheus http://monitor:9090 --job 48213",
           "gwatt report --prometheus http://monitor:9090 --since 30d --by job --csv"},
          calling(run_report, to)};
}

Command record() {
  const auto to = std::make_shared<RecordOptions>();
  return {"record",
          "-o FILE [DELAY [COUNT]]",
          "Writes every field to a file, tick by tick",
          "`gwatt report` and --from read it, even if it was cut off.",
          {delay(to->ticks),
           count(to->ticks),
           {"-o,--output", "FILE", &to->output, "The recording; gzipped if it ends in .gz"},
           force(to->force)},
          {"gwatt record -o night.jsonl.gz", "gwatt record -o test.jsonl 0.1 600"},
          calling(run_record, to)};
}

Option override(bool& target) {
  return {"--override", "", &target, "Take a GPU that is refused for the sake of others"};
}

Command lock() {
  const auto to = std::make_shared<LockOptions>();
  return {"lock",
          "-- CMD...",
          "Holds clocks or a power limit while a command runs",
          "They are put back however it ends. That needs root, or gwatt-guard in sudoers.",
          {command_line(to->command),
           {"--gpu-clock", "MHZ", &to->gpu_clock, "The graphics clock"},
           {"--mem-clock", "MHZ", &to->mem_clock, "The memory clock"},
           {"--power-limit", "WATTS", &to->power_limit, "The power limit"},
           override(to->overrides)},
          {"gwatt lock --gpu 0 --gpu-clock 1200 -- ./benchmark"},
          calling(run_lock, to)};
}

Command tune() {
  const auto to = std::make_shared<TuneOptions>();
  const auto automatic = [] { return Option::Words{"auto"}; };
  return {"tune",
          "-- CMD...",
          "Finds the clock at which a command is cheapest",
          "It runs the command at each setting, and needs the same permission as `gwatt lock`.",
          {command_line(to->command),
           {"--gpu-clock", "LIST", &to->gpu_clock, "MHz, as 900,1200,1500, or `auto` (the default)",
            automatic},
           {"--mem-clock", "LIST", &to->mem_clock, "MHz, or `auto`", automatic},
           {"--power-limit", "LIST", &to->power_limit, "Watts, or `auto`", automatic},
           {"--steps", "N", &to->steps, "How many values `auto` tries (default 8)"},
           {"--repeat", "N", &to->repeat, "Runs of each setting (default 3)"},
           {"--warmup", "N", &to->warmup, "Runs that do not count (default 1)"},
           {"--max-slowdown", "PERCENT", &to->max_slowdown, "What may be recommended (default 5)"},
           {"--part", "NAME", &to->part, "Judge this section or counter, or the whole `run`"},
           override(to->overrides),
           json(to->json),
           summary(to->summary),
           html(to->html),
           force(to->force)},
          {"gwatt tune --gpu 0 --max-slowdown 10 --html tune.html -- ./benchmark"},
          calling(run_tune, to)};
}

Command clocks() {
  const auto to = std::make_shared<ClocksOptions>();
  return {"clocks",
          "",
          "What can be locked, and who holds it",
          "It changes nothing.",
          {json(to->json)},
          {"gwatt clocks --gpu 0"},
          calling(run_clocks, to)};
}

Command restore() {
  return {"restore",
          "",
          "Puts back what a dead lease has left",
          "That is only needed if gwatt-guard was killed too.",
          {},
          {"gwatt restore"},
          run_restore};
}

Command info() {
  const auto to = std::make_shared<InfoOptions>();
  return {"info",
          "",
          "What this machine and its Python offer ML",
          "That is the CPU, its limits, GPUs, drivers and frameworks.",
          inspection(*to, {"--markdown", "", &to->markdown,
                           "For a bug report, without host, address or user"}),
          {"gwatt info --markdown", "gwatt info --json --no-import --python .venv"},
          calling(run_info, to)};
}

Command doctor() {
  const auto to = std::make_shared<DoctorOptions>();
  return {"doctor",
          "",
          "Why a framework does not see the GPU, and the fix",
          "It changes nothing, and exits 1 if a check fails.",
          inspection(*to, {"--all", "", &to->all, "List the checks that were skipped too"}),
          {"gwatt doctor --python .venv"},
          calling(run_doctor, to)};
}

Command serve() {
  const auto to = std::make_shared<ServeOptions>();
  return {
      "serve",
      "",
      "The Prometheus exporter, with energy per user, job and pod",
      "It answers at /metrics, /healthz and /snapshot, and has a page at /.",
      {{"--listen", "HOST:PORT", &to->listen, "127.0.0.1:9400 by default; :9400 for everybody"},
       {"--token-file", "FILE", &to->token_file, "Demand this bearer token"},
       {"--textfile", "FILE", &to->textfile, "Write for node_exporter instead of listening"},
       {"--compat", "dcgm", &to->compat, "Add dcgm-exporter's series"},
       {"-d,--interval", "TIME", &to->interval, "Between readings (default 1s)"},
       {"--linger", "TIME", &to->linger, "Keep an ended job's counters (default 5m)"},
       {"--user-metrics", "SIZE", &to->user_metrics,
        "Room for each user's own metrics (default 2M)"},
       {"--all-users", "", &to->all_users, "Export every user's own metrics, even without a token"},
       {"--expect-gpus", "N", &to->expect_gpus, "How many the host should have"},
       no_tensor(to->no_tensor)},
      {"gwatt serve --listen :9400 --token-file /etc/gwatt/token --compat dcgm"},
      calling(run_serve, to)};
}

Command metrics() {
  const auto to = std::make_shared<MetricsOptions>();
  return {"metrics",
          "",
          "Programs' own metrics, in Prometheus text",
          "A program makes them with gwatt.monitoring or <gwatt/metrics.hpp>.",
          {{"--job", "NAME", &to->job, "Only the job of this name"}},
          {"gwatt metrics"},
          calling(run_metrics, to),
          false};
}

Command fields() {
  const auto to = std::make_shared<FieldsOptions>();
  return {"fields",
          "",
          "Every field's name, unit and meaning",
          "They are the same in every format and language.",
          {{"--markdown", "", &to->markdown, "As a Markdown page"},
           {"--python-stub", "", &to->python_stub, ""}},
          {"gwatt fields | grep power"},
          calling(run_fields, to),
          false};
}

Command capture() {
  const auto to = std::make_shared<CaptureOptions>();
  return {"capture",
          "",
          "This machine's sensor files, for a bug report",
          "The archive has nothing about processes or users. Unpacked, it works as --sysroot.",
          {{"-o,--output,FILE", "FILE", &to->output, "The archive (default gwatt-capture.tar.gz)"},
           force(to->force)},
          {"gwatt capture -o board.tar.gz"},
          calling(run_capture, to)};
}

using Word = std::optional<std::string>;

Command completions() {
  const auto shell = std::make_shared<Word>();
  const auto print_script = [](const SourceOptions&, const Word& name) {
    if (!name) throw Error(Failure::usage, "name the shell. For example: gwatt completions bash");
    print(completion_script(*name));
  };
  return {"completions",
          "bash|zsh|fish",
          "The script that makes a shell's Tab key know gwatt",
          "Load it in the shell's start-up file, unless a package has installed it.",
          {{"SHELL", "bash|zsh|fish", shell.get(), "The shell"}},
          {"source <(gwatt completions bash)"},
          calling(print_script, shell),
          false};
}

Command manual(const Syntax& syntax) {
  const auto print_page = [&](const SourceOptions&) {
    print(manual_page(syntax));
    return 0;
  };
  return {"manual",
          "",
          "The man page, in roff",
          "It has the help of every command.",
          {},
          {"gwatt manual | man -l -"},
          print_page,
          false};
}

Command help(const Syntax& syntax) {
  const auto topic = std::make_shared<Word>();
  const auto print_help = [&](const SourceOptions&, const Word& name) {
    print(help_text(syntax, name ? syntax.at(*name) : syntax.bare, detect_display().columns));
  };
  return {"help",
          "[COMMAND]",
          "What a command does, with examples",
          "It is the same as --help.",
          {{"COMMAND", "", topic.get(), "Without it, the list of commands"}},
          {"gwatt help run"},
          calling(print_help, topic),
          false};
}

}  // namespace

void declare_commands(Syntax& syntax, TypedSource& source) {
  syntax.bare = bare(source);
  syntax.commands = {top(),     pick(),        stat(),         run(),       report(),
                     record(),  lock(),        tune(),         clocks(),    restore(),
                     info(),    doctor(),      serve(),        metrics(),   fields(),
                     capture(), completions(), manual(syntax), help(syntax)};
}

}  // namespace gwatt::cli

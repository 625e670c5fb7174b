#include <CLI/CLI.hpp>
#include <sstream>
#include <utility>

#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "text/strings.hpp"

namespace gwatt::cli {
namespace {

CLI::Option* add_text(CLI::App& app, const std::string& name, std::optional<std::string>& target,
                      const std::string& help) {
  return app.add_option_function<std::string>(
      name, [&target](const std::string& value) { target = value; }, help);
}

// Each command gets its own copy, so that they may follow its name and appear in its help.
void add_source_options(CLI::App& app, SourceOptions& source, bool& live_source_named) {
  const std::string group = "Where readings come from";
  const auto note_live = [&](const std::string&) {
    if (!std::exchange(live_source_named, true)) source.settings.demo = false;  // Over GWATT_DEMO.
  };
  add_text(app, "--gpu", source.gpus, "Indices, UUIDs, PCI addresses, or `visible`")
      ->type_name("LIST")
      ->group(group);
  add_text(app, "--from", source.from, "A recording, or a log of stat, nvidia-smi or tegrastats")
      ->type_name("FILE")
      ->group(group);
  app.add_flag_callback(
         "--demo", [&] { source.settings.demo = live_source_named = true; },
         "Simulated GPUs; GWATT_SIM chooses which")
      ->group(group);
  app.add_option("--nvml", source.settings.nvml, "The NVML library to load")
      ->each(note_live)
      ->type_name("FILE")
      ->group(group);
  app.add_option("--sysroot", source.settings.sysroot, "Find /sys, /proc, /etc and /var under DIR")
      ->type_name("DIR")
      ->group(group);
}

void add_ticks(CLI::App& command, TickOptions& options) {
  command.add_option("DELAY", options.delay, "Seconds between ticks (default 1)")->type_name("");
  add_text(command, "COUNT", options.count, "Ticks in all (default: until Ctrl+C)")->type_name("");
}

void add_prometheus(CLI::App& command, PrometheusOptions& options) {
  add_text(command, "--prometheus", options.url, "A cluster, from what `gwatt serve` has exported")
      ->type_name("URL");
  add_text(command, "--token-file", options.token_file, "That server's bearer token")
      ->type_name("FILE");
}

void add_command(CLI::App& app, std::vector<std::string>& command) {
  app.add_option("CMD", command, "The command and its arguments, after --")->type_name("");
  app.positionals_at_end();
}

CLI::App* add_lock(CLI::App& app, LockOptions& options) {
  CLI::App* lock = app.add_subcommand("lock", "Holds clocks or a power limit while a command runs");
  add_command(*lock, options.command);
  add_text(*lock, "--gpu-clock", options.gpu_clock, "The graphics clock")->type_name("MHZ");
  add_text(*lock, "--mem-clock", options.mem_clock, "The memory clock")->type_name("MHZ");
  add_text(*lock, "--power-limit", options.power_limit, "The power limit")->type_name("WATTS");
  lock->footer("Example: gwatt lock --gpu 0 --gpu-clock 1200 -- ./benchmark");
  return lock;
}

CLI::App* add_tune(CLI::App& app, TuneOptions& options) {
  CLI::App* tune = app.add_subcommand("tune", "Finds the clock at which a command is cheapest");
  add_command(*tune, options.command);
  add_text(*tune, "--gpu-clock", options.gpu_clock,
           "MHz, as 900,1200,1500, or `auto` (the default)")
      ->type_name("LIST");
  add_text(*tune, "--mem-clock", options.mem_clock, "MHz, or `auto`")->type_name("LIST");
  add_text(*tune, "--power-limit", options.power_limit, "Watts, or `auto`")->type_name("LIST");
  tune->add_option("--steps", options.steps, "How many values `auto` tries (default 8)")
      ->type_name("N");
  tune->add_option("--repeat", options.repeat, "Runs of each setting (default 3)")->type_name("N");
  tune->add_option("--warmup", options.warmup, "Runs that do not count (default 1)")
      ->type_name("N");
  tune->add_option("--max-slowdown", options.max_slowdown, "What may be recommended (default 5)")
      ->type_name("PERCENT");
  tune->add_flag("--json", options.json, "Print the results as JSON");
  add_text(*tune, "--summary", options.summary, "Write that JSON to a file")->type_name("FILE");
  add_text(*tune, "--html", options.html, "Write a page with a chart")->type_name("FILE");
  tune->add_flag("--force", options.force, "Overwrite files that exist");
  tune->footer("Example: gwatt tune --gpu 0 --max-slowdown 10 --html tune.html -- ./benchmark");
  return tune;
}

CLI::App* add_record(CLI::App& app, RecordOptions& options) {
  CLI::App* record = app.add_subcommand("record", "Every field to a file, every DELAY seconds");
  add_ticks(*record, options.ticks);
  record->add_option("-o,--output", options.output, "The recording; gzipped if it ends in .gz")
      ->type_name("FILE")
      ->required();
  record->add_flag("--force", options.force, "Overwrite the file if it exists");
  return record;
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App* run =
      app.add_subcommand("run", "Runs a command, and tells what it cost and what held it back");
  add_command(*run, options.command);
  add_text(*run, "--summary", options.summary, "Write the summary as JSON too")->type_name("FILE");
  add_text(*run, "--html", options.html, "Write it as a page with charts too")->type_name("FILE");
  add_text(*run, "-o,--output", options.recording, "Record every field, for `gwatt report`")
      ->type_name("FILE");
  run->add_flag("--force", options.force, "Overwrite files that exist");
  add_text(*run, "--repeat", options.repeat, "Run it N times, and give mean and spread")
      ->type_name("N");
  add_text(*run, "--pid", options.pid, "Measure a running process, until it ends or Ctrl+C")
      ->type_name("PID");
  run->footer("Example: gwatt run --html run.html -- python train.py --epochs 3");
  return run;
}

CLI::App* add_report(CLI::App& app, ReportOptions& options) {
  CLI::App* report =
      app.add_subcommand("report", "The same summary, of a recording, a log or a cluster's job");
  add_text(*report, "FILE", options.file, "What --from reads; - is standard input")->type_name("");
  report->add_flag("--json", options.json, "Print it as JSON");
  add_text(*report, "--html", options.html, "Write it as a page with charts too")
      ->type_name("FILE");
  report->add_flag("--force", options.force, "Overwrite that file if it exists");
  add_text(*report, "--since", options.since, "From 90s or 5m into the file, 14:30, or a date")
      ->type_name("TIME");
  add_text(*report, "--until", options.until, "Up to such a time")->type_name("TIME");
  add_text(*report, "--interval", options.interval, "Between the samples of a log without times")
      ->type_name("SECONDS");
  add_prometheus(*report, options.prometheus);
  add_text(*report, "--job", options.job, "There, this Slurm job on all its nodes")
      ->type_name("ID");
  add_text(*report, "--pod", options.pod, "Or this pod")->type_name("[NAMESPACE/]NAME");
  add_text(*report, "--user", options.user, "Or this user; with none of the three, all users")
      ->type_name("NAME");
  report->footer(
      "With --prometheus, --since 2h and --until 1h count back from now.\n"
      "Examples: gwatt report night.jsonl.gz --since 2h --until 03:30 --html night.html\n"
      "          gwatt report --prometheus http://monitor:9090 --job 48213");
  return report;
}

// What follows `--` is a command's own, and the parser would change some of it.
std::vector<std::string> split_off_command(int& argc, char** argv) {
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  const auto runs_one = [](std::string_view word) {
    return word == "run" || word == "lock" || word == "tune" || word == "pick";
  };
  if (dashes == end || std::none_of(argv, dashes, runs_one)) return {};
  argc = static_cast<int>(dashes - argv);
  return {dashes + 1, end};
}

// Dashes that come after a command's first word are its own.
void complete_command(std::vector<std::string>& words,
                      const std::vector<std::string>& after_dashes) {
  if (!words.empty() && !after_dashes.empty()) words.emplace_back("--");
  std::ranges::copy(after_dashes, back_inserter(words));
}

CLI::App* add_stat(CLI::App& app, StatOptions& options) {
  CLI::App* stat = app.add_subcommand("stat", "One JSON line for each GPU, every DELAY seconds");
  add_ticks(*stat, options.ticks);
  add_text(*stat, "--fields", options.fields, "Names from `gwatt fields`, or `all`")
      ->type_name("LIST");
  stat->add_flag("--csv", options.csv, "CSV instead of JSON");
  return stat;
}

CLI::App* add_top(CLI::App& app, TopOptions& options) {
  CLI::App* top = app.add_subcommand("top", "The live screen: GPUs, processes and their history");
  top->add_flag("-1,--once", options.once, "Print the table once, as plain `gwatt` does");
  top->add_flag("--json", options.json, "Print one snapshot with every field, as JSON");
  add_text(*top, "-d,--interval", options.interval, "Between readings (default 1)")
      ->type_name("SECONDS");
  add_text(*top, "--speed", options.speed, "Replay --from that many times as fast")->type_name("N");
  add_text(*top, "--sort", options.sort, "A heading of the processes, such as memory")
      ->type_name("COLUMN");
  add_text(*top, "--group", options.group, "Group the processes")->type_name("user|job");
  top->add_option("--filter", options.filter, "Only processes that have these words")
      ->type_name("TEXT");
  top->add_flag("--readonly", options.readonly, "Never send a signal");
  top->add_flag("--ascii", options.ascii, "Draw with ASCII alone");
  top->add_flag("--light", options.light, "Darker colours, for a light background");
  top->add_flag("--no-mouse", options.no_mouse, "Leave the mouse to the terminal");
  top->add_flag("--no-tensor", options.no_tensor, "Leave the profiling counters to DCGM or Nsight");
  add_prometheus(*top, options.prometheus);
  top->footer("On the screen, h lists the keys. Example: gwatt top --group user --sort energy");
  return top;
}

CLI::App* add_pick(CLI::App& app, PickOptions& options) {
  CLI::App* pick = app.add_subcommand("pick", "Chooses free GPUs, and reserves them for a command");
  add_command(*pick, options.command);
  pick->add_option("-n,--count", options.count, "How many GPUs (default 1)")->type_name("N");
  add_text(*pick, "--free", options.free, "Also share a GPU that has this much free, such as 20G")
      ->type_name("SIZE");
  pick->add_flag("--wait", options.wait, "Wait until enough are free");
  add_text(*pick, "--timeout", options.timeout, "Wait no longer than 90s, 30m or 2h")
      ->type_name("TIME");
  pick->footer("Example: gwatt pick -n 2 --free 20G --wait -- python train.py");
  return pick;
}

CLI::App* add_clocks(CLI::App& app, ClocksOptions& options) {
  CLI::App* clocks = app.add_subcommand("clocks", "What can be locked, and who holds it");
  clocks->add_flag("--json", options.json, "Print it as JSON");
  return clocks;
}

void add_inspection(CLI::App& command, InspectionOptions& options) {
  command.add_flag("--json", options.json, "Print it as JSON");
  add_text(command, "--python", options.python, "This Python or environment, not the active one")
      ->type_name("PATH");
  command.add_flag("--no-import", options.no_import,
                   "Read only what is installed, and import nothing");
  add_text(command, "--timeout", options.timeout, "For each import (default 30s)")
      ->type_name("TIME");
}

CLI::App* add_info(CLI::App& app, InfoOptions& options) {
  CLI::App* info = app.add_subcommand("info", "What this machine and its Python offer ML");
  add_inspection(*info, options);
  info->add_flag("--markdown", options.markdown, "For a bug report, without host, address or user");
  return info;
}

CLI::App* add_doctor(CLI::App& app, DoctorOptions& options) {
  CLI::App* doctor =
      app.add_subcommand("doctor", "Why a framework does not see the GPU, and the fix");
  add_inspection(*doctor, options);
  doctor->add_flag("--all", options.all, "List the checks that were skipped too");
  doctor->footer("Example: gwatt doctor --python .venv");
  return doctor;
}

CLI::App* add_metrics(CLI::App& app, MetricsOptions& options) {
  CLI::App* metrics = app.add_subcommand("metrics", "Programs' own metrics, in Prometheus text");
  add_text(*metrics, "--job", options.job, "Only the job of this name")->type_name("NAME");
  return metrics->fallthrough();
}

CLI::App* add_serve(CLI::App& app, ServeOptions& options) {
  CLI::App* serve = app.add_subcommand("serve", "The Prometheus exporter, with energy per job");
  add_text(*serve, "--listen", options.listen, "127.0.0.1:9400 by default; :9400 for everybody")
      ->type_name("HOST:PORT");
  add_text(*serve, "--token-file", options.token_file, "Demand this bearer token")
      ->type_name("FILE");
  add_text(*serve, "--textfile", options.textfile, "Write for node_exporter instead of listening")
      ->type_name("FILE");
  add_text(*serve, "--compat", options.compat, "Add dcgm-exporter's series")->type_name("dcgm");
  serve->add_option("-d,--interval", options.interval, "Between samples (default 1)")
      ->type_name("SECONDS");
  serve->add_option("--linger", options.linger, "Keep an ended job's counters (default 5m)")
      ->type_name("TIME");
  serve
      ->add_option("--user-metrics", options.user_metrics,
                   "Room for each user's own metrics (default 2M)")
      ->type_name("SIZE");
  add_text(*serve, "--expect-gpus", options.expect_gpus, "How many the host should have")
      ->type_name("N");
  serve->add_flag("--no-tensor", options.no_tensor,
                  "Leave the profiling counters to DCGM or Nsight");
  serve->footer("Example: gwatt serve --listen :9400 --token-file /etc/gwatt/token --compat dcgm");
  return serve;
}

CLI::App* add_fields(CLI::App& app, FieldsOptions& options) {
  CLI::App* fields = app.add_subcommand("fields", "Every field's name, unit and meaning");
  fields->add_flag("--markdown", options.markdown, "As a Markdown page");
  fields->add_flag("--python-stub", options.python_stub)->group("");
  return fields->fallthrough();
}

CLI::App* add_capture(CLI::App& app, CaptureOptions& options) {
  CLI::App* capture =
      app.add_subcommand("capture", "This machine's sensor files, for a bug report");
  capture
      ->add_option("-o,--output,FILE", options.output,
                   "Where to write it (default gwatt-capture.tar.gz)")
      ->type_name("PATH");
  return capture;
}

struct Command {
  CLI::App* parser;
  std::function<int(const SourceOptions&, const std::vector<std::string>& after_dashes)> run;
};

template <class Options, class Run>
Command command(CLI::App& app, CLI::App* (*add)(CLI::App&, Options&), Run run) {
  const auto options = std::make_shared<Options>();
  return {add(app, *options),
          [options, run](const SourceOptions& source, [[maybe_unused]] const auto& after_dashes) {
            if constexpr (requires { options->command; }) {
              complete_command(options->command, after_dashes);
            }
            if constexpr (std::is_void_v<decltype(run(source, *options))>) {
              run(source, *options);
              return 0;
            } else {
              return run(source, *options);
            }
          }};
}

// In the order of the help.
std::vector<Command> add_commands(CLI::App& app) {
  return {command(app, add_top, run_top),
          command(app, add_pick, run_pick),
          command(app, add_stat, run_stat),
          command(app, add_run, run_run),
          command(app, add_report, run_report),
          command(app, add_record, run_record),
          command(app, add_lock, run_lock),
          command(app, add_tune, run_tune),
          command(app, add_clocks, run_clocks),
          {app.add_subcommand("restore", "Puts back what a dead lease has left"),
           [](const SourceOptions& source, const auto&) { return run_restore(source); }},
          command(app, add_info, run_info),
          command(app, add_doctor, run_doctor),
          command(app, add_serve, run_serve),
          command(app, add_metrics, run_metrics),
          command(app, add_fields, run_fields),
          command(app, add_capture, run_capture)};
}

int run(int argc, char** argv) {
  SourceOptions source{Settings::from_environment(), {}, {}};
  bool live_source_named = false;

  CLI::App app("What your GPUs are doing, and who is using them.", "gwatt");
  app.set_version_flag("--version", "gwatt " GWATT_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<Command> commands = add_commands(app);
  // Set last, or the commands would inherit it.
  app.footer("Without a command, gwatt prints the table. No GPU here? Try: gwatt --demo top");
  add_source_options(app, source, live_source_named);
  for (const Command& one : commands) {
    if (!one.parser->get_fallthrough()) add_source_options(*one.parser, source, live_source_named);
  }

  const std::vector<std::string> after_dashes = split_off_command(argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer, answer);
    print(answer.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string name = chosen.empty() ? "" : chosen.front()->get_name() + " ";
    throw Error(Failure::usage, error.what() + (". See `gwatt " + name + "--help`"));
  }
  if (source.from && live_source_named) {
    throw Error(Failure::usage,
                "--from reads a file, and --demo and --nvml a driver. Give only one");
  }

  for (const Command& one : commands) {
    if (one.parser->parsed()) return one.run(source, after_dashes);
  }
  TopOptions table;
  table.once = true;
  run_top(source, table);
  return 0;
}

}  // namespace
}  // namespace gwatt::cli

int main(int argc, char** argv) {
  using namespace gwatt;
  try {
    cli::prepare_signals();
    return cli::run(argc, argv);
  } catch (const cli::OutputClosed&) {
    return 0;
  } catch (const cli::CannotRun& error) {
    cli::tell(error);
    return error.status;
  } catch (const Error& error) {
    cli::tell(error);
    return static_cast<int>(error.failure());
  } catch (const std::exception& error) {
    cli::tell(error.what());
    return static_cast<int>(Failure::failed);
  }
}

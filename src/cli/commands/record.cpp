#include "cli/history_options.hpp"
#include "cli/options.hpp"
#include "render/console.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

struct RecordOptions {
  TickOptions ticks;
  std::string output;
  HistoryArguments history;
  bool force = false;
};

void run_record(const SourceOptions& source, const RecordOptions& options) {
  succeed_on_interrupt();
  if (const std::optional<HistoryOptions> history = options.history.parsed(source)) {
    if (!options.output.empty() || options.force)
      usage_error("--history takes the place of -o and --force. Leave those out");
    return write_history(source, options.ticks.plan(), *history);
  }
  if (options.output.empty())
    usage_error("name the recording. For example: gwatt record -o night.jsonl.gz");
  const StreamPlan plan = options.ticks.plan();
  if (source.from && is_input_file(options.output, *source.from))
    usage_error("the output is the file that --from reads. Name another file with -o");
  write_recording(source, plan, options.output, options.force);
}

}  // namespace

Command record_command() {
  const auto to = std::make_shared<RecordOptions>();
  return with_options(
      {"record",
       "(-o FILE | --history DIR) [DELAY [COUNT]]",
       "Writes every field to a file, tick by tick",
       "`gwatt report` and --from read it, even if it was cut off.",
       {delay_option(to->ticks),
        count_option(to->ticks),
        {"-o,--output", "FILE", &to->output, "The recording; compressed if it ends in .gz or .zst"},
        force_option(to->force)},
       {"gwatt record -o night.jsonl.gz", "gwatt record -o test.jsonl 0.1 600",
        "gwatt record --history history --keep 7d"},
       bind_options(run_record, to)},
      {to->history.options()});
}

}  // namespace gwatt::app

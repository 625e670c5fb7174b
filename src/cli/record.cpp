#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/recording_file.hpp"

namespace gwatt::cli {

void run_record(const SourceOptions& source, const RecordOptions& options) {
  succeed_on_interrupt();
  if (options.output.empty()) {
    throw Error(Failure::usage, "name the recording. For example: gwatt record -o night.jsonl.gz");
  }
  const Ticks ticks(options.ticks, Ticks::Times::steady);
  if (source.from && is_the_input(options.output, *source.from)) {
    throw Error(Failure::usage,
                "the output is the file that --from reads. Name another file with -o");
  }
  const bool to_output = options.output == "-";
  // Opened at the first tick, so that a mistake in the options neither makes nor empties a file.
  std::optional<RecordingFile> file;
  ticks.run(source, Query::everything(), to_output, [&](const Snapshot& snapshot) {
    if (!file) {
      file.emplace(options.output, options.force,
                   source.from ? Value() : os::to_seconds(ticks.delay()),
                   OutputFile::Readers::owner);
      if (!to_output && !source.from && !options.ticks.count && isatty(STDERR_FILENO) != 0) {
        tell("recording to " + options.output + ". Ctrl+C ends it");
      }
    }
    file->append(snapshot);
  });
}

}  // namespace gwatt::cli

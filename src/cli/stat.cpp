#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "formats/stat_lines.hpp"

namespace gwatt::cli {

void run_stat(const SourceOptions& source, const StatOptions& options) {
  succeed_on_interrupt();
  const Ticks ticks(options.ticks);
  const StatLines lines(options.fields ? *options.fields : StatLines::default_fields);
  std::optional<bool> marks_simulated;  // The first snapshot decides on the columns.
  ticks.run(source, lines.query(), true, [&](const Snapshot& snapshot) {
    if (!options.csv) return print(lines.json(snapshot));
    if (!marks_simulated) print(lines.csv_header(marks_simulated.emplace(snapshot.simulated)));
    if (snapshot.simulated && !*marks_simulated) {
      throw Error(Failure::failed,
                  "simulated readings follow real ones, and the CSV has no column to mark them. "
                  "Leave out --csv");
    }
    print(lines.csv(snapshot, *marks_simulated));
  });
}

}  // namespace gwatt::cli

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "formats/json.hpp"
#include "views/table.hpp"

namespace gwatt::cli {

void run_top(const SourceOptions& source, const TopOptions& options) {
  Feed feed(source, options.json ? Query::everything() : views::table_query());
  if (options.json) feed.warm_up();
  Snapshot snapshot = feed.latest();
  // CPU use costs 0.1 s, which is worth waiting for only when the host is all there is to show.
  if (!options.json && feed.live() && snapshot.gpus.empty()) {
    feed.warm_up();
    snapshot = feed.latest();
  }
  print(options.json ? snapshot_json(snapshot) + "\n" : render_table(snapshot, detect_display()));
  feed.explain(snapshot);
}

}  // namespace gwatt::cli

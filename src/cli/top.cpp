#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "text/json.hpp"
#include "views/table.hpp"

namespace gwatt::cli {

void run_top(const SourceOptions& source, const TopOptions& options) {
  const Query query = options.json ? Query::everything() : views::table_query();
  Feed feed(source, query);
  if (options.json) feed.warm_up();
  Snapshot snapshot = feed.latest();
  // A second sample costs 0.1 s. The host's rates are worth that only when they are all there is.
  if (!options.json && feed.live() && (snapshot.gpus.empty() || awaits_gpu_rate(snapshot, query))) {
    feed.warm_up();
    snapshot = feed.latest();
  }
  print(options.json ? snapshot_json(snapshot) + "\n" : render_table(snapshot, detect_display()));
  feed.explain(snapshot);
  warn_of_dead_leases(source);
}

}  // namespace gwatt::cli

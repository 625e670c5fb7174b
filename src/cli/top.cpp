#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "cli/screen/screen.hpp"
#include "fleet/cluster/overview.hpp"
#include "lib/control/reservations.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "views/cluster/json.hpp"
#include "views/cluster/sheets.hpp"
#include "views/layout/process_list.hpp"
#include "views/table.hpp"

namespace gwatt::cli {
namespace {

using views::screen::Column;
using views::screen::Grouping;

double parse_speed(const std::string& typed) {
  const auto speed =
      text::parse_number(typed.substr(0, typed.size() - (typed.ends_with('x') ? 1 : 0)));
  if (speed && *speed >= 0.001 && *speed <= 1e6) return *speed;
  throw Error(Failure::usage,
              "--speed '" + typed + "' is no number from 0.001 to 1000000. Give one such as 60");
}

std::string typed_name(Column column) { return text::lower(info_of(column).heading); }

std::vector<Column> sortable(bool is_cluster) {
  if (is_cluster) return {views::cluster::sort_columns.begin(), views::cluster::sort_columns.end()};
  std::vector<Column> all(views::screen::column_count);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Column>(i);
  return all;
}

Column parse_column(const std::string& typed, bool is_cluster) {
  std::string wanted = text::lower(typed);
  // The headings that a cluster has for these.
  if (is_cluster && (wanted == "gpus" || wanted == "free")) wanted = "gpu";
  if (is_cluster && wanted == "where") wanted = "host";
  std::vector<std::string> names;
  for (const Column column : sortable(is_cluster)) {
    if (names.emplace_back(typed_name(column)) == wanted) return column;
  }
  throw Error(Failure::usage, "--sort '" + typed + "' is no column. " +
                                  text::did_you_mean(typed, names) +
                                  "There are: " + text::join(names, ", "));
}

void check_statuses(const std::string& filter) {
  const auto& known = analysis::status_names;
  const std::string typed = text::lower(filter);
  for (const std::string_view word : text::words(typed)) {
    if (!word.starts_with("is:") || std::ranges::count(known, word.substr(3)) != 0) continue;
    throw Error(Failure::usage, "--filter '" + std::string(word) +
                                    "' names no status. There are: " +
                                    text::join({known.begin(), known.end()}, ", "));
  }
}

ScreenOptions screen_options(const SourceOptions& source, const TopOptions& options) {
  ScreenOptions screen{
      {source, {}, !options.no_tensor, options.prometheus.server(source)}, {}, 1, options.readonly};
  if (options.interval)
    screen.readings.interval = parse_seconds("--interval", *options.interval, 0.001, 3600);
  if (options.speed && !source.from)
    throw Error(Failure::usage, "--speed is for a replay. Add --from FILE");
  if (options.speed) screen.speed = parse_speed(*options.speed);
  if (options.sort)
    screen.view.sort = parse_column(*options.sort, screen.readings.server.has_value());
  if (options.group)
    screen.view.grouping = options.group == "user" ? Grouping::user : Grouping::job;
  if (screen.readings.server) check_statuses(options.filter);
  screen.view.filter = options.filter;
  return screen;
}

void print_once(const SourceOptions& source, const TopOptions& options) {
  const Query query = options.json ? Query::everything() : views::table_query();
  Feed feed(source, query);
  if (options.json) feed.warm_up();
  Snapshot snapshot = feed.latest();
  // A second sample costs 0.1 s. The host's rates are worth that only when they are all there is.
  if (!options.json && feed.live() && (snapshot.gpus.empty() || awaits_gpu_rate(snapshot, query))) {
    feed.warm_up();
    snapshot = feed.latest();
  }
  views::Display display = detect_display();
  display.unicode = display.unicode && !options.ascii;
  if (options.json) {
    print(snapshot_json(snapshot) + "\n");
  } else {
    print(render_table(
        snapshot, display,
        feed.live() ? control::reservation_notes(snapshot) : std::vector<std::string>()));
  }
  feed.explain(snapshot);
  warn_of_dead_leases(source);
  if (options.sort || options.group || !options.filter.empty()) {
    tell("warning: --sort, --group and --filter act on the live screen alone");
  }
}

void print_cluster(const fleet::Server& server, const TopOptions& options,
                   const views::screen::View& view) {
  using fleet::Depth;
  const analysis::Cluster cluster =
      fleet::Overview(server).read(options.json ? Depth::everything : Depth::table);
  views::Display display = detect_display();
  display.unicode = display.unicode && !options.ascii;
  // What grep is to find must not be cut off.
  if (isatty(STDOUT_FILENO) == 0 && !os::get_env("COLUMNS")) display.columns = 1000;
  print(options.json ? views::cluster::cluster_json(cluster) + "\n"
                     : views::cluster::render_table(cluster, view, display));
  for (const std::string& notice : cluster.notices) tell("warning: " + notice);
  if (options.json && (options.sort || options.group || !options.filter.empty()))
    tell("warning: --sort, --group and --filter do not act on --json");
}

}  // namespace

std::vector<std::string> sort_columns() {
  std::vector<std::string> names;
  for (const Column column : sortable(false)) names.push_back(typed_name(column));
  return names;
}

void run_top(const SourceOptions& source, const TopOptions& options) {
  ScreenOptions screen = screen_options(source, options);
  std::optional<TerminalPlan> terminal;
  if (!options.once && !options.json)
    terminal = TerminalPlan::make({options.ascii, options.light, !options.no_mouse});
  if (terminal) {
    run_screen(std::move(*terminal), std::move(screen));
  } else if (screen.readings.server) {
    print_cluster(*screen.readings.server, options, screen.view);
  } else {
    print_once(source, options);
  }
}

}  // namespace gwatt::cli

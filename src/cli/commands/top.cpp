#include "cli/options.hpp"
#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/hosts/cluster_fetcher.hpp"
#include "features/lock/restore.hpp"
#include "features/top/cluster/tables.hpp"
#include "features/top/readers/watched_hosts.hpp"
#include "features/top/screen.hpp"
#include "features/top/state/process_list.hpp"
#include "lib/control/reservations.hpp"
#include "lib/monitor/monitor.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/did_you_mean.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct TopOptions {
  bool once = false, json = false;
  std::optional<std::string> interval, speed, sort, group;
  PrometheusOptions prometheus;
  std::string filter;
  bool readonly = false, ascii = false, light = false, no_mouse = false, no_tensor = false;
};

double parse_speed(const std::string& typed) {
  const auto speed =
      text::parse_number(typed.substr(0, typed.size() - (typed.ends_with('x') ? 1 : 0)));
  if (speed && *speed >= 0.001 && *speed <= 1e6) return *speed;
  usage_error("--speed '" + typed + "' is no number from 0.001 to 1000000. Give one such as 60");
}

std::string typed_name(ListColumn column) { return text::lower(info_of(column).heading); }

std::vector<ListColumn> sortable(bool is_cluster) {
  if (is_cluster) return {sort_columns.begin(), sort_columns.end()};
  std::vector<ListColumn> all(column_count);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<ListColumn>(i);
  return all;
}

ListColumn parse_column(const std::string& typed, bool is_cluster) {
  std::string wanted = text::lower(typed);
  // A cluster's tables have other headings for these columns.
  if (is_cluster && (wanted == "gpus" || wanted == "free")) wanted = "gpu";
  if (is_cluster && wanted == "where") wanted = "host";
  const std::vector<ListColumn> columns = sortable(is_cluster);
  if (const ListColumn* const column = find_by(columns, wanted, typed_name)) return *column;
  const std::vector<std::string> names = mapped(columns, typed_name);
  usage_error("--sort '" + typed + "' is no column. " + text::did_you_mean(typed, names) +
              "There are: " + text::join(names, ", "));
}

void check_statuses(const std::string& filter) {
  const auto& known = availability_names;
  const std::string typed = text::lower(filter);
  for (const std::string_view word : text::words(typed)) {
    if (!word.starts_with("is:") || contains(known, word.substr(3))) continue;
    usage_error("--filter '" + std::string(word) +
                "' names no status. There are: " + text::join({known.begin(), known.end()}, ", "));
  }
}

ScreenOptions screen_options(const SourceOptions& source, const TopOptions& options) {
  ScreenOptions screen{
      {source, {}, !options.no_tensor, options.prometheus.server(source)}, {}, 1, options.readonly};
  if (options.interval)
    screen.readings.interval = parse_seconds("--interval", *options.interval, 0.001, 3600);
  if (options.speed && !source.from) usage_error("--speed is for a replay. Add --from FILE");
  if (options.speed) screen.speed = parse_speed(*options.speed);
  if (options.sort) screen.view.sort = parse_column(*options.sort, screen.readings.is_cluster());
  if (options.group)
    screen.view.grouping = options.group == "user" ? Grouping::user : Grouping::job;
  if (screen.readings.is_cluster()) check_statuses(options.filter);
  screen.view.filter = options.filter;
  return screen;
}

void print_once(const SourceOptions& source, const TopOptions& options) {
  const Query query = options.json ? Query::everything().with_allocations().with_cores_and_engines()
                                   : table_query();
  const std::unique_ptr<Origin> origin = open_origin(source, warn);
  if (options.json) origin->warm_up(query);
  Snapshot snapshot = origin->latest(query);
  // A second sample costs 0.1 s. The host's rates are worth that only when they are all there is.
  if (!options.json && origin->is_live() &&
      (snapshot.gpus.empty() || awaits_gpu_rate(snapshot, query))) {
    origin->warm_up(query);
    snapshot = origin->latest(query);
  }
  Display display = detect_display();
  display.unicode = display.unicode && !options.ascii;
  std::vector<std::string> notes;
  if (!options.json && origin->is_live()) notes = control::reservation_notes(snapshot);
  print(options.json ? snapshot_json(snapshot) + "\n" : render_table(snapshot, display, notes));
  origin->explain(snapshot);
  warn_of_abandoned_leases(source);
  if (options.sort || options.group || !options.filter.empty()) {
    warn("warning: --sort, --group and --filter act on the live screen alone");
  }
}

void print_cluster(const ReadingOptions& readings, const TopOptions& options,
                   const ViewState& view) {
  const DetailLevel detail = options.json ? DetailLevel::everything : DetailLevel::table;
  const Cluster cluster = readings.server ? ClusterFetcher(*readings.server).read(detail)
                                          : read_hosts_once(readings.source);
  Display display = detect_display();
  display.unicode = display.unicode && !options.ascii;
  // Piped lines are not cut, so that grep finds all of their text.
  if (isatty(STDOUT_FILENO) == 0 && !os::get_env("COLUMNS")) display.columns = 1000;
  print(options.json ? cluster_json(cluster) + "\n" : render_table(cluster, view, display));
  for (const std::string& notice : cluster.notices) warn("warning: " + notice);
  if (options.json && (options.sort || options.group || !options.filter.empty()))
    warn("warning: --sort, --group and --filter do not act on --json");
  if (!readings.server &&
      !contains(cluster.hosts, ExporterStatus::ok, &ClusterHost::exporter_status))
    throw Error(Failure::absent, "no host has answered");
}

void run_top(const SourceOptions& source, const TopOptions& options) {
  ScreenOptions screen = screen_options(source, options);
  std::optional<TerminalPlan> terminal;
  if (!options.once && !options.json)
    terminal = TerminalPlan::make({options.ascii, options.light, !options.no_mouse});
  if (terminal) {
    run_screen(std::move(*terminal), std::move(screen));
  } else if (screen.readings.is_cluster()) {
    print_cluster(screen.readings, options, screen.view);
  } else {
    print_once(source, options);
  }
}

}  // namespace

int print_table(const SourceOptions& source) {
  TopOptions options;
  options.once = true;
  run_top(source, options);
  return 0;
}

Command top_command() {
  const auto to = std::make_shared<TopOptions>();
  return {"top",
          "",
          "The live screen: GPUs, processes and their history",
          "There, h lists the keys and q quits. Without a terminal it prints the table.",
          {{"-1,--once", "", &to->once, "Print the table once, as plain `gwatt` does"},
           {"--json", "", &to->json, "Print one snapshot with every field, as JSON"},
           {"-d,--interval", "TIME", &to->interval, "Between readings (default 1s)"},
           {"--speed", "N", &to->speed, "Replay --from that many times as fast"},
           {"--sort", "COLUMN", &to->sort, "A heading of the processes, such as memory",
            [] { return mapped(sortable(false), typed_name); }},
           {"--group", "user|job", &to->group, "Group the processes"},
           {"--filter", "TEXT", &to->filter, "Only processes that have these words"},
           {"--readonly", "", &to->readonly, "Never send a signal"},
           {"--ascii", "", &to->ascii, "Draw with ASCII alone"},
           {"--light", "", &to->light, "Darker colours, for a light background"},
           {"--no-mouse", "", &to->no_mouse, "Leave the mouse to the terminal"},
           no_tensor_option(to->no_tensor),
           prometheus_option(to->prometheus),
           token_option(to->prometheus),
           match_option(to->prometheus),
           header_option(to->prometheus)},
          {"gwatt top --group user --sort energy", "gwatt top --from night.jsonl.gz --speed 60",
           "gwatt top --hosts node1,node2", "gwatt top --prometheus http://monitor:9090"},
          bind_options(run_top, to)};
}

}  // namespace gwatt::app

#include <unistd.h>

#include "analysis/summarizer.hpp"
#include "cli/cluster_report.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/moment.hpp"
#include "cli/numbers.hpp"
#include "cli/output_file.hpp"
#include "cli/result_file.hpp"
#include "text/quantities.hpp"
#include "text/strings.hpp"
#include "views/bill_data.hpp"
#include "views/cells.hpp"
#include "views/summary_json.hpp"
#include "views/summary_page.hpp"
#include "views/summary_text.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;
using analysis::Summarizer;

// One line that a terminal overwrites. Elsewhere a line now and then, and only for a long wait.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_shown_) os::write_all(STDERR_FILENO, "\x1b[K");
  }

  void advance(const Feed& feed) {
    ++snapshots_;
    if (os::Clock::now() < due_) return;
    due_ = os::Clock::now() + interval();
    const auto share = feed.share_read();
    const std::string line = "gwatt: read " + std::to_string(snapshots_) + " snapshots" +
                             (share ? ", " + text::percent(*share) + " of the file" : "");
    os::write_all(STDERR_FILENO, line + (is_terminal_ ? "\x1b[K\r" : "\n"));
    is_shown_ = is_terminal_;
  }

 private:
  [[nodiscard]] os::Duration interval() const { return is_terminal_ ? 300ms : 10s; }

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  os::Instant due_ = os::Clock::now() + interval();
  std::uint64_t snapshots_ = 0;
  bool is_shown_ = false;
};

Summarizer::Options summarizer_options(const ReportOptions& options) {
  Summarizer::Options chosen;
  if (options.interval)
    chosen.interval = parse_seconds("--interval", *options.interval, 0.001, 1e6);
  std::optional<Moment> since;
  std::optional<Moment> until;
  if (options.since) since.emplace("--since", *options.since);
  if (options.until) until.emplace("--until", *options.until);
  chosen.range = [since, until, has_interval = options.interval.has_value()](double first_time,
                                                                             bool has_dates) {
    if ((since || until) && !has_dates && !has_interval) {
      throw Error(Failure::usage,
                  "the file has no times. Give the seconds between its samples "
                  "with --interval");
    }
    const double begin = since ? since->in_file(first_time, has_dates) : -HUGE_VAL;
    const analysis::Period range{begin,
                                 until ? until->in_file(first_time, has_dates, begin) : HUGE_VAL};
    if (range.begin >= range.end) throw Error(Failure::usage, "--since must be before --until");
    return range;
  };
  return chosen;
}

analysis::Summary summarize(const SourceOptions& source, const ReportOptions& options) {
  Summarizer summarizer(summarizer_options(options));
  Feed feed(source, Query::everything());
  ProgressLine progress;
  while (!summarizer.is_past_range()) {
    std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) break;
    summarizer.add(std::move(*snapshot));
    progress.advance(feed);
  }
  const bool was_read_whole = !summarizer.is_past_range();
  if (std::optional<analysis::Summary> summary = summarizer.finish()) return std::move(*summary);
  if (!options.since && !options.until) {
    throw Error(Failure::failed,
                "the file has no sample from before its command ended. Give the whole recording");
  }
  const auto [first, last] = summarizer.extent();
  throw Error(Failure::failed,
              "nothing in the file falls within --since and --until. It begins at " +
                  (first > 0 ? views::local_time(first) : "0 s") +
                  (was_read_whole ? ", and lasts " + text::duration(last - first) : ""));
}

void warn_if_partial(const analysis::Summary& summary, const ReportOptions& options) {
  if (summary.is_partial && (options.json || options.html == "-"))
    tell("warning: " + summary.notes.front());
}

void show_bill(const analysis::Bill& bill, const ReportOptions& options,
               const std::optional<ResultFile>& page) {
  warn_if_partial(bill.summary, options);
  if (page) page->write(views::bill_page(bill));
  if (options.csv) {
    for (const std::string& note : bill.summary.notes) tell("warning: " + note);
    print(views::bill_csv(bill));
  } else if (options.html != "-") {
    print(options.json ? views::bill_json(bill) + "\n" : views::bill_text(bill, detect_display()));
  }
}

void check_cluster_options(bool has_server, const ReportOptions& options) {
  if (has_server && (options.file || options.interval)) {
    throw Error(Failure::usage, "--prometheus reads a cluster. Leave out the file and --interval");
  }
  if (!has_server && (options.job || options.pod || options.user || options.by || options.csv)) {
    throw Error(Failure::usage, "--job, --pod, --user, --by and --csv go with --prometheus URL");
  }
  if (options.csv && options.json) throw Error(Failure::usage, "give --csv or --json, not both");
}

}  // namespace

void run_report(SourceOptions source, const ReportOptions& options) {
  const std::optional<fleet::Server> server = options.prometheus.server(source);
  check_cluster_options(server.has_value(), options);
  if (!server && options.file.has_value() == source.from.has_value()) {
    throw Error(Failure::usage, "name one recording or log. For example: gwatt report run.jsonl");
  }
  const std::string file = options.file.value_or(source.from.value_or(""));
  source.from = file;
  std::optional<ResultFile> page;
  if (options.html) {
    if (is_the_input(*options.html, file) ||
        (*options.html == "-" && (options.json || options.csv))) {
      throw Error(Failure::usage, "--html names a file that is in use. Name another");
    }
    page.emplace(*options.html, ResultFile::Format::page, options.force);
  }
  if (server && asks_for_bill(options))
    return show_bill(bill_cluster(*server, options), options, page);
  const analysis::Summary summary =
      server ? summarize_cluster(*server, options) : summarize(source, options);
  warn_if_partial(summary, options);
  if (page) page->write(summary);
  if (options.html == "-") return;
  print(options.json ? views::summary_json(summary) + "\n"
                     : views::summary_text(summary, detect_display()));
}

}  // namespace gwatt::cli

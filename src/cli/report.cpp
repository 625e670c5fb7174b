#include "cli/cluster_report.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/file_report.hpp"
#include "cli/output_file.hpp"
#include "cli/result_file.hpp"
#include "views/bill_data.hpp"
#include "views/summary_json.hpp"
#include "views/summary_page.hpp"
#include "views/summary_text.hpp"

namespace gwatt::cli {
namespace {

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
  if (has_server && (options.file || options.interval || options.host)) {
    throw Error(Failure::usage,
                "--prometheus reads a cluster. Leave out the file, --interval and --host");
  }
  if (options.last && (options.since || options.until))
    throw Error(Failure::usage, "give --last, or --since and --until, not both");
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
      server ? summarize_cluster(*server, options) : summarize_file(source, options);
  warn_if_partial(summary, options);
  if (page) page->write(summary);
  if (options.html == "-") return;
  print(options.json ? views::summary_json(summary) + "\n"
                     : views::summary_text(summary, detect_display()));
}

}  // namespace gwatt::cli

#include "features/cluster/usage/report.hpp"
#include "cli/options.hpp"
#include "features/cluster/prometheus/promql.hpp"
#include "features/cluster/usage/job_choice.hpp"
#include "features/cluster/usage/usage_table.hpp"
#include "features/report/file_report.hpp"
#include "features/report/job_search.hpp"
#include "features/report/result_file.hpp"
#include "features/report/trace.hpp"
#include "features/report/views/summary_views.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/history/segments.hpp"
#include "pipeline/origins/own_history.hpp"
#include "pipeline/origins/time_index.hpp"
#include "render/cells.hpp"
#include "render/console.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

struct ReportOptions {
  std::optional<std::string> file, html, since, until, last, interval, trace, into;
  RateArguments rates;
  PrometheusOptions prometheus;
  std::optional<std::string> pid, job, pod, user, by;
  bool json = false, csv = false, force = false;
  bool searches_history = false;  ///< A job is named, and neither a file nor a time.
};

constexpr double max_window_seconds = 3660 * day;

Period window_of(const ReportOptions& options) {
  const double now = os::unix_time();
  const double end = options.until ? TimeArgument("--until", *options.until).before(now) : now;
  double usual = options.job || options.pod ? 30 * day : day;
  if (options.last) usual = parse_seconds("--last", *options.last, 0.001, max_window_seconds);
  const double begin =
      options.since ? TimeArgument("--since", *options.since).before(now, end) : end - usual;
  if (begin >= std::min(end, now)) {
    usage_error(
        "--since must be before --until, and in the past. Both count back "
        "from now, as in --since 7d --until 1d");
  }
  if (now - begin > max_window_seconds) usage_error("--since may go back ten years");
  return {begin, std::min(end, now)};
}

// An empty value would match every series.
std::string matcher(std::string_view option, std::string_view label, const std::string& value) {
  if (value.empty()) usage_error(std::string(option) + " needs a name");
  return label_equals(label, value);
}

ReportSubject subject_of(const ReportOptions& options, const Period& window) {
  if (options.job && options.pod) usage_error("give --job or --pod, not both");
  std::vector<std::string> matchers;
  if (options.user) matchers.push_back(matcher("--user", label::user, *options.user));
  GroupKey group_key = user_group;
  if (options.job) {
    group_key = job_group;
    if (options.job->empty()) usage_error("--job needs a name");
  } else if (options.pod) {
    group_key = pod_group;
    const std::size_t slash = options.pod->find('/');
    matchers.push_back(matcher("--pod", label::pod, options.pod->substr(slash + 1)));
    if (slash != std::string::npos) {
      matchers.push_back(matcher("--pod", label::pod_namespace, options.pod->substr(0, slash)));
    }
  }
  const std::string name = options.job.value_or(options.pod.value_or(options.user.value_or("")));
  return {group_key, std::string(group_key.display_name) + " " + name, text::join(matchers, ","),
          window};
}

// Returns whether the user asks for a usage table rather than a summary.
bool asks_for_usage_report(const ReportOptions& options) {
  if ((options.job || options.pod) && (options.by || options.csv)) {
    usage_error("--by and --csv are for the table of all jobs or pods. Leave out --job and --pod");
  }
  if (options.user && options.csv && !options.by) {
    usage_error("--csv is for a table. Beside --user, add one such as --by job");
  }
  return options.by || !(options.job || options.pod || options.user);
}

void warn_if_partial(const Summary& summary, const ReportOptions& options) {
  if (summary.is_partial && (options.json || options.html == "-"))
    warn("warning: " + summary.notes.front());
}

void show_usage_report(UsageReport report, const CostRates& rates, const ReportOptions& options,
                       const std::optional<ResultFile>& page) {
  report.summary.rates = rates;
  warn_if_partial(report.summary, options);
  if (page) page->write(usage_report_page(report));
  if (options.csv) {
    for (const std::string& note : report.summary.notes) warn("warning: " + note);
    print(usage_report_csv(report));
  } else if (options.html != "-") {
    print(options.json ? usage_report_json(report) + "\n"
                       : usage_report_text(report, detect_display()));
  }
}

FileReportOptions file_options_of(const std::string& file, const ReportOptions& options) {
  FileReportOptions chosen{{}, {{}, options.user, options.job}, {}};
  if (options.pid) chosen.job.pid = parse_count("--pid", *options.pid, 1, UINT32_MAX);
  if (options.user == "" || options.job == "") usage_error("--user and --job need a name");
  if (options.interval)
    chosen.interval = parse_seconds("--interval", *options.interval, 0.001, 1e6);

  if (options.since) chosen.range.since.emplace("--since", *options.since);
  if (options.until) chosen.range.until.emplace("--until", *options.until);
  // A history's start moves, so nobody counts from there.
  if (file != "-" && is_directory(file)) {
    if (chosen.range.since) chosen.range.since->count_back_from(os::unix_time());
    if (chosen.range.until) chosen.range.until->count_back_from(os::unix_time());
  }
  if (options.last) chosen.range.last = parse_seconds("--last", *options.last, 0.001, 1e9);
  return chosen;
}

void check_cluster_options(bool has_server, const ReportOptions& options) {
  if (has_server && (options.file || options.interval || options.pid)) {
    usage_error("--prometheus reads a cluster. Leave out the file, --interval and --pid");
  }
  if (options.last && (options.since || options.until))
    usage_error("give --last, or --since and --until, not both");
  if (!has_server && (options.pod || options.by || options.csv)) {
    usage_error("--pod, --by and --csv go with --prometheus URL");
  }
  if (options.csv && options.json) usage_error("give --csv or --json, not both");
}

void check_trace_options(bool has_server, const std::string& file, const ReportOptions& options) {
  if (options.into && !options.trace)
    usage_error("--into needs --trace, which names the copy to write");
  if (!options.trace) return;
  if (has_server) usage_error("--trace is for a recording or a log. Leave out --prometheus");
  if (is_input_file(*options.trace, file) ||
      (options.into && is_input_file(*options.trace, *options.into)) ||
      (options.trace == "-" && (options.json || options.html == "-")))
    usage_error("--trace names a file that is in use. Name another");
  check_distinct_outputs({options.trace, options.html});
}

// Without a file, a range of time or a job is looked for in this machine's history.
void choose_own_history(const SourceOptions& source, ReportOptions& options) {
  const bool has_range = options.last || options.since;
  const bool has_job = options.pid || options.job || options.user;
  if (options.file || !source.is_this_machine()) return;
  if (options.until && !options.since)
    usage_error("in this machine's history, --until needs --since. Or name a recording or log");
  if (!has_range && !has_job) return;
  options.file = find_own_history(source);
  if (!options.file) usage_error("name one recording or log. " + why_no_own_history());
  options.searches_history = !has_range && (options.pid || options.job);
  if (!has_range && !options.searches_history) {
    options.last = "24h";
    warn("looking in the last 24 hours. --last or --since names another time");
  }
  const std::optional<TimeIndex> index = TimeIndex::of({source.settings, {}, options.file});
  if (index && os::unix_time() - index->last > 600)
    warn("warning: the history in " + *options.file + " ends at " + local_time(index->last));
}

Summary report_file(const SourceOptions& source, const ReportOptions& options) {
  FileReportOptions chosen = file_options_of(source.from.value_or(""), options);
  const auto summarize = [&](const SourceOptions& input) {
    return options.searches_history ? search_history(input, chosen) : summarize_file(input, chosen);
  };
  if (!options.trace) return summarize(source);
  const RereadableFile input(source);
  Summary summary = summarize(input.from_start());
  write_trace(input, chosen, {*options.trace, options.into, options.force});
  return summary;
}

Summary report_subject(Prometheus& prometheus, const ReportSubject& subject,
                       const ReportOptions& options) {
  return subject_summary(prometheus,
                         options.job ? with_jobs(prometheus, subject, *options.job) : subject);
}

std::optional<ResultFile> open_page(const std::string& file, const ReportOptions& options) {
  if (!options.html) return std::nullopt;
  if (is_input_file(*options.html, file) || (*options.html == "-" && (options.json || options.csv)))
    usage_error("--html names a file that is in use. Name another");
  return std::make_optional<ResultFile>(*options.html, ResultFile::Format::page, options.force);
}

void run_report(SourceOptions source, ReportOptions options) {
  const std::optional<PrometheusServer> server = options.prometheus.server(source);
  check_cluster_options(server.has_value(), options);
  if (server && (source.log.columns || source.log.gpu_count || source.host))
    usage_error("--host, --columns and --gpu-count describe a file. Leave them out");
  if (!server) choose_own_history(source, options);
  if (!server && options.file.has_value() == source.from.has_value()) {
    usage_error(
        "name one recording or log. For example: gwatt report run.jsonl. For this machine's "
        "history, add --last 12h");
  }
  const std::string file = options.file.value_or(source.from.value_or(""));
  source.from = file;
  const CostRates rates = options.rates.parsed();
  check_trace_options(server.has_value(), file, options);
  const std::optional<ResultFile> page = open_page(file, options);
  Summary summary;
  if (server) {
    const bool is_table = asks_for_usage_report(options);
    const Period window = window_of(options);
    const ReportSubject subject = subject_of(options, window);
    Prometheus prometheus(*server);
    if (is_table)
      return show_usage_report(
          usage_report_by(prometheus, options.by.value_or("user"), options.user, window), rates,
          options, page);
    summary = report_subject(prometheus, subject, options);
  } else {
    summary = report_file(source, options);
  }
  summary.rates = rates;
  warn_if_partial(summary, options);
  if (page) page->write(summary);
  if (options.html == "-" || options.trace == "-") return;
  print(options.json ? summary_json(summary) + "\n" : summary_text(summary, detect_display()));
}

}  // namespace

Command report_command() {
  const auto to = std::make_shared<ReportOptions>();
  return with_options(
      {"report",
       "[FILE]",
       "The same summary, of a recording, a log or a cluster's job",
       "Without FILE it reads this machine's history. In a history and with --prometheus, --since "
       "2h and --until 1h count back from now.",
       {{"FILE", "FILE", &to->file, "What --from reads; - is standard input"},
        json_option(to->json),
        html_option(to->html),
        {"--trace", "FILE", &to->trace, "Write a trace for Perfetto too"},
        {"--into", "FILE", &to->into, "Make that a copy of this PyTorch trace, added to"},
        force_option(to->force),
        {"--since", "TIME", &to->since, "From 90s or 5m into the file, 14:30, or a date"},
        {"--until", "TIME", &to->until, "Up to such a time"},
        {"--last", "TIME", &to->last, "Only the end, such as the last 12h"},
        {"--pid", "PID", &to->pid, "Only this process, and what came at its end"},
        {"--job", "ID", &to->job, "Only this batch job, array or task (5_0)"},
        {"--user", "NAME", &to->user, "Only this user"},
        {"--interval", "TIME", &to->interval, "Between the samples of a log without times"},
        prometheus_option(to->prometheus),
        token_option(to->prometheus),
        match_option(to->prometheus),
        header_option(to->prometheus),
        {"--pod", "[NAMESPACE/]NAME", &to->pod, "There, only this pod"},
        {"--by", "user|job|account|partition|cluster|pod|namespace", &to->by,
         "Only a table of GPU-hours and kWh"},
        {"--csv", "", &to->csv, "Print that table as CSV"}},
       {"gwatt report night.jsonl.gz --since 5m --until 1h --html night.html",
        "gwatt report night.jsonl.gz --job 48213",
        "gwatt report --prometheus http://monitor:9090 --job 48213",
        "gwatt report --prometheus http://monitor:9090 --since 30d --by job --csv"},
       bind_options(run_report, to)},
      {to->rates.options()});
}

}  // namespace gwatt::app

#include "cli/cluster_report.hpp"

#include "cli/moment.hpp"
#include "cli/numbers.hpp"
#include "fleet/cluster/report.hpp"
#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"
#include "views/cells.hpp"

namespace gwatt::cli {
namespace {

using fleet::equals;
namespace label = fleet::label;

constexpr double longest_window = 3660 * day;

analysis::Period window_of(const ReportOptions& options) {
  const double now = os::unix_time();
  const double end = options.until ? Moment("--until", *options.until).before(now) : now;
  double usual = options.job || options.pod ? 30 * day : day;
  if (options.last) usual = parse_seconds("--last", *options.last, 0.001, longest_window);
  const double begin =
      options.since ? Moment("--since", *options.since).before(now, end) : end - usual;
  if (begin >= std::min(end, now)) {
    throw Error(Failure::usage,
                "--since must be before --until, and in the past. Both count back "
                "from now, as in --since 7d --until 1d");
  }
  if (now - begin > longest_window) throw Error(Failure::usage, "--since may go back ten years");
  return {begin, std::min(end, now)};
}

// An empty value would match every series.
std::string matcher(std::string_view option, std::string_view label, const std::string& value) {
  if (value.empty()) throw Error(Failure::usage, std::string(option) + " needs a name");
  return equals(label, value);
}

fleet::Subject subject_of(const ReportOptions& options, const analysis::Period& window) {
  if (options.job && options.pod) throw Error(Failure::usage, "give --job or --pod, not both");
  std::vector<std::string> matchers;
  if (options.user) matchers.push_back(matcher("--user", label::user, *options.user));
  fleet::Payer payer = fleet::user_payer;
  if (options.job) {
    payer = fleet::job_payer;
    matchers.push_back(matcher("--job", label::slurm_job, *options.job));
  } else if (options.pod) {
    payer = fleet::pod_payer;
    const std::size_t slash = options.pod->find('/');
    matchers.push_back(matcher("--pod", label::pod, options.pod->substr(slash + 1)));
    if (slash != std::string::npos) {
      matchers.push_back(matcher("--pod", label::pod_namespace, options.pod->substr(0, slash)));
    }
  }
  const std::string name = options.job.value_or(options.pod.value_or(options.user.value_or("")));
  return {payer, std::string(payer.in_words) + " " + name, text::join(matchers, ","), window};
}

std::string remedy_for_empty_window(fleet::Prometheus& prometheus) {
  return prometheus.query(std::string(fleet::series::simulated)).empty()
             ? "See whether it scrapes `gwatt serve`"
             : "It scrapes `gwatt serve` now, so check the dates, and whether its retention "
               "reaches back that far";
}

[[noreturn]] void fail_for_lack_of(const std::string& what, const analysis::Period& window,
                                   const std::string& remedy, fleet::Prometheus& prometheus) {
  throw Error(Failure::failed,
              prometheus.name() + " has no " + what + " from " + views::local_time(window.begin) +
                  " to " + views::local_time(window.end) + ". " + remedy,
              prometheus.take_warnings());
}

}  // namespace

bool asks_for_bill(const ReportOptions& options) {
  if ((options.job || options.pod) && (options.by || options.csv)) {
    throw Error(Failure::usage,
                "--by and --csv are for the table of all jobs or pods. Leave out --job and --pod");
  }
  if (options.user && options.csv && !options.by) {
    throw Error(Failure::usage, "--csv is for a table. Beside --user, add one such as --by job");
  }
  return options.by || !(options.job || options.pod || options.user);
}

analysis::Bill bill_cluster(const fleet::Server& server, const ReportOptions& options) {
  const analysis::Period window = window_of(options);
  if (options.user == "") throw Error(Failure::usage, "--user needs a name");
  fleet::Prometheus prometheus(server);
  if (auto bill = bill_by(prometheus, options.by.value_or("user"), options.user, window))
    return std::move(*bill);
  fail_for_lack_of("series of gwatt", window, remedy_for_empty_window(prometheus), prometheus);
}

analysis::Summary summarize_cluster(const fleet::Server& server, const ReportOptions& options) {
  const analysis::Period window = window_of(options);
  const fleet::Subject subject = subject_of(options, window);
  fleet::Prometheus prometheus(server);
  if (auto summary = report_on(prometheus, subject)) return std::move(*summary);
  std::string remedy = "Check the name, or look further back with --since";
  if (!has_simulated_exporter(prometheus, window).has_value()) {
    remedy = remedy_for_empty_window(prometheus);
  } else if (options.job.value_or("").find_first_of("_+.") != std::string::npos) {
    remedy = "Give the JobIDRaw that `sacct` shows";
  }
  if (const auto clash = label_clash_of(prometheus, {subject.payer, "", "", window}))
    remedy += ". Or it is because " + *clash;
  fail_for_lack_of("GPU time of " + subject.name, window, remedy, prometheus);
}

}  // namespace gwatt::cli

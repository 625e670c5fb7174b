#include "features/cluster/usage/usage_table.hpp"

#include "features/cluster/usage/duplicate_exporters.hpp"
#include "features/cluster/usage/report_parts.hpp"
#include "lib/model/error.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// A GPU that could not be read for less than this has cost a job no more than a sample or two.
constexpr double max_harmless_unseen_seconds = 2;

using TitleAndLabel = std::pair<std::string, std::string_view>;

struct ReportGrouping {
  GroupKey group_key;
  std::string plural;
  std::vector<TitleAndLabel> columns;
  std::vector<TitleAndLabel> details = {};
};

ReportGrouping grouping_by(std::string_view by) {
  const TitleAndLabel user{"user", label::user}, cluster{"cluster", label::cluster},
      account{"account", label::account}, partition{"partition", label::partition},
      pod_namespace{"namespace", label::pod_namespace};
  if (by == "user") return {user_group, "users", {user}};
  if (by == "job") {
    return {job_group,
            "Slurm jobs",
            {{"job", label::slurm_job}, user},
            {cluster,
             account,
             partition,
             {"array_job", label::array_job},
             {"array_task", label::array_task}}};
  }
  if (by == "account") return {job_group, "Slurm accounts", {account}};
  if (by == "partition") return {job_group, "Slurm partitions", {partition}, {cluster}};
  if (by == "cluster") return {user_group, "clusters", {cluster}};
  if (by == "pod") return {pod_group, "pods", {pod_namespace, {"pod", label::pod}}, {cluster}};
  if (by == "namespace") return {pod_group, "namespaces", {pod_namespace}};
  throw Error(Failure::usage, "there is no table by " + std::string(by));
}

// Reads the usage counters and the allocations, and joins them by job or pod.
class UsageCollector {
 public:
  UsageCollector(Prometheus& server, const GroupKey& group_key)
      : server_(server), group_key_(group_key) {
    if (group_key.field == ProcessField::job) labels_.push_back(label::slurm_job);
    if (group_key.field == ProcessField::pod)
      labels_.insert(labels_.end(), {label::pod_namespace, label::pod});
    identity_size_ = labels_.size();
    if (group_key.field == ProcessField::job)
      labels_.insert(labels_.end(),
                     {label::account, label::partition, label::array_job, label::array_task});
  }

  void read(const std::string& matchers, const Period& window) {
    const std::vector identity(labels_.begin(),
                               labels_.begin() + static_cast<std::ptrdiff_t>(identity_size_));
    add_counter_growth(server_, families_of(group_key_), matchers, window, identity, used_);
    const std::string of_group = both(matchers, std::string(group_key_.label) + "!=\"\"");
    add_counter_growth(server_, allocated_families(), of_group, window, labels_, allocated_);
    if (!allocated_.empty())
      add_counter_growth(server_, unused_families(), of_group, window, labels_, allocated_);
    const std::string unseen = over_time(
        "last", selector({group_key_.series_name("unseen_seconds")}, server_.matching(matchers)),
        window.end - window.begin);
    for (const PromSeries& series : server_.query(
             unseen + " > " + text::format_number(max_harmless_unseen_seconds), window.end)) {
      const auto found =
          used_.find(mapped(identity, [&](std::string_view name) { return series.label(name); }));
      if (found != used_.end()) found->second.is_partial = true;
    }
  }

  // Returns an entry for each job, pod or user. A job's processes may have other users than the
  // job.
  UsageByLabels joined() {
    std::multimap<std::vector<std::string>, std::vector<std::string>> known;
    for (const auto& [names, usage] : allocated_) known.emplace(holder_in(names), names);
    // A job's number may come again for another user. A mapping directory's or a pod's has no user.
    const auto allocation_of = [&](const std::vector<std::string>& names) {
      const auto [first, end] = known.equal_range(holder_in(names));
      const auto own = std::find_if(
          first, end, [&](const auto& one) { return one.second.front() == names.front(); });
      return own != end ? &own->second : first != end ? &first->second : nullptr;
    };
    UsageByLabels all;
    for (const auto& [names, usage] : used_) {
      std::vector<std::string> whole = names;
      whole.resize(labels_.size());
      if (std::vector<std::string>* const own = allocation_of(names)) {
        if (own->front().empty()) own->front() = names.front();
        whole = *own;
      }
      all[whole].add(usage);
    }
    for (const auto& [names, usage] : allocated_) all[*allocation_of(names)].add(usage);
    for (auto& [names, usage] : all) usage.is_partial = usage.is_partial || usage.was_unobserved();
    return all;
  }

  [[nodiscard]] const std::string& value_in(const std::vector<std::string>& names,
                                            std::string_view label) const {
    return names.at(static_cast<std::size_t>(std::ranges::find(labels_, label) - labels_.begin()));
  }

 private:
  [[nodiscard]] std::vector<std::string> holder_in(const std::vector<std::string>& names) const {
    return {names.begin() + (identity_size_ > 2 ? 1 : 0),
            names.begin() + static_cast<std::ptrdiff_t>(identity_size_)};
  }

  Prometheus& server_;
  const GroupKey& group_key_;
  std::vector<std::string_view> labels_{label::user, label::cluster};
  std::size_t identity_size_ = 0;  ///< The usage counters have this many of `labels_`.
  UsageByLabels used_, allocated_;
};

void read_each_gpu_once(Prometheus& server, const ReportSubject& subject, UsageCollector& collector,
                        Summary& summary) {
  constexpr std::size_t max_single_periods = 20;
  const std::vector<DuplicateExporter> duplicates =
      find_duplicate_exporters(server, subject.window);
  collector.read(both(subject.matchers, without_duplicates(duplicates)), subject.window);
  if (duplicates.empty()) return;
  std::size_t periods = 0;
  for (const DuplicateExporter& duplicate : duplicates) {
    for (const Period& period : duplicate.alone) {
      if (++periods <= max_single_periods)
        collector.read(both(subject.matchers, label_equals(label::instance, duplicate.instance)),
                       period);
    }
  }
  summary.is_partial = summary.is_partial || periods > max_single_periods;
  summary.notes.push_back(
      "The GPUs of " + text::counted(duplicates.size(), "exporter") + ", such as " +
      duplicates.front().instance + ", had another exporter too, and count once" +
      (periods > max_single_periods ? ". The time in which only these ran is missing" : ""));
}

void add_rows(const UsageCollector& collector, const UsageByLabels& all,
              const ReportGrouping& grouping, UsageReport& report) {
  std::vector<TitleAndLabel> columns = grouping.columns;
  append_all(columns, grouping.details);
  report.columns = mapped(columns, &TitleAndLabel::first);
  report.main_columns = grouping.columns.size();
  UsageByLabels by_names;
  std::map<std::string, UsageTotals> by_user;
  for (const auto& [names, usage] : all) {
    by_names[mapped(columns, [&, &own = names](const auto& column) {
      return collector.value_in(own, column.second);
    })].add(usage);
    by_user[names.front()].add(usage);
  }
  std::multimap<double, UsageReport::Row> by_time;
  for (const auto& [names, usage] : by_names) {
    UserSummary figures = summary_of(usage);
    const double taken = figures.taken();
    if (taken > 0)
      by_time.emplace(-taken, UsageReport::Row{mapped(names, unless_empty), std::move(figures)});
  }
  for (auto& [rank, row] : by_time) report.rows.push_back(std::move(row));
  list_users(by_user, report.summary);
}

// What is missing for the whole fleet is missing from every row.
void mark_partial(UsageReport& report) {
  Summary& summary = report.summary;
  const auto partial =
      std::ranges::count_if(report.rows, [](const auto& row) { return row.usage.is_partial; });
  if (summary.is_partial) {
    for (UsageReport::Row& row : report.rows) row.usage.is_partial = true;
    for (UserSummary& user : summary.users) user.is_partial = true;
  } else if (partial > 0) {
    summary.is_partial = true;
    summary.notes.insert(summary.notes.begin(),
                         "The rows marked incomplete lack the time in which a GPU could not be "
                         "read, or was not scraped");
  }
}

void note_gaps(Prometheus& server, const Period& window, Summary& summary) {
  constexpr double hour = 3600;
  const double seconds = window.end - window.begin;
  if (!has_simulated_exporter(server, {window.begin - hour, window.begin}).has_value()) {
    // Exporters that all started within the window have counted everything since.
    const std::string starts =
        over_time("min", selector({series::start_time}, server.matching()), seconds);
    const std::string first =
        over_time("min", selector({series::sample_time}, server.matching()), seconds);
    summary.is_partial =
        server.query("min(" + first + ") - min(" + starts + ") < 600", window.end).empty();
    summary.notes.emplace_back(
        summary.is_partial
            ? "The server has nothing from the start of this time, so what was used then is "
              "missing. See whether its retention is long enough"
            : "No exporter ran at the start of this time, as far as the server's retention shows");
  }
  const std::string restarted = "count(changes(" +
                                selector({series::start_time}, server.matching()) + "[" +
                                duration_literal(seconds) + "]) > 0)";
  if (!server.query(restarted, window.end).empty()) {
    summary.notes.emplace_back(
        "Exporters have restarted, and their gaps are missing here. A report on one user or job "
        "fills them in");
  }
}

}  // namespace

UsageReport usage_report_by(Prometheus& server, std::string_view by,
                            const std::optional<std::string>& user, const Period& window) {
  const ReportGrouping grouping = grouping_by(by);
  const std::optional<bool> is_simulated = has_simulated_exporter(server, window);
  if (!is_simulated)
    throw_no_data("series of gwatt", window, remedy_for_empty_window(server), server);
  ReportSubject subject{grouping.group_key, "all " + grouping.plural, "", window};
  if (user) {
    subject.name = (by == "user" ? "user " : grouping.plural + " of user ") + *user;
    subject.matchers = label_equals(label::user, *user);
  }
  UsageReport report;
  report.by = by;
  Summary& summary = report.summary;
  summary.subject = subject.name;
  summary.start = in_thousandths(window.begin);
  summary.measurement.duration = in_thousandths(window.end - window.begin);
  summary.measurement.simulated = *is_simulated;
  note_gaps(server, window, summary);
  UsageCollector collector(server, grouping.group_key);
  read_each_gpu_once(server, subject, collector, summary);
  add_rows(collector, collector.joined(), grouping, report);
  add_warnings(server, subject, summary);
  mark_partial(report);
  return report;
}

}  // namespace gwatt::app

#include "features/cluster/usage/report.hpp"

#include <ranges>

#include "features/cluster/prometheus/promql.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/model/error.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_charted_gpus = 512;

// Returns nothing if the window has no exporter's series.
std::optional<bool> has_simulated_exporter(Prometheus& server, const Period& window) {
  const std::vector<PromSeries> found = server.query(
      "max(" + over_time("max", std::string(series::simulated), window.end - window.begin) + ")",
      window.end);
  return found.empty() ? std::nullopt : std::optional(found.front().points.back().value != 0);
}

// Returns a message if a scrape target has replaced a label of the subject's counters.
std::optional<std::string> label_clash_of(Prometheus& server, const ReportSubject& subject) {
  const std::string family = subject.group_key.series_name(usage_families.front().suffix);
  return find_label_clash(server, {family},
                          {label::gpu, label::uuid, label::user, subject.group_key.label},
                          subject.window, subject.matchers);
}

std::string remedy_for_empty_window(Prometheus& prometheus) {
  return prometheus.query(std::string(series::simulated)).empty()
             ? "See whether it scrapes `gwatt serve`"
             : "It scrapes `gwatt serve` now, so check the dates, and whether its retention "
               "reaches back that far";
}

[[noreturn]] void throw_no_data(const std::string& what, const Period& window,
                                const std::string& remedy, Prometheus& prometheus) {
  throw Error(Failure::failed,
              prometheus.name() + " has no " + what + " from " + local_time(window.begin) + " to " +
                  local_time(window.end) + ". " + remedy,
              prometheus.take_warnings());
}

void add(const UsageCounters& more, UsageCounters& total) {
  for (const UsageFamily& family : usage_families) {
    const std::optional<double>& number = more.*family.number;
    if (number) total.*family.number = (total.*family.number).value_or(0) + *number;
  }
}

Value value_of(std::optional<double> number) { return number ? rounded(*number, 1000) : Value(); }

Value joules_of(const UsageCounters& usage) {
  return usage.energy ? value_of(*usage.energy + usage.idle_energy.value_or(0)) : Value();
}

UserSummary summary_of(const UsageCounters& usage, Value user = {}) {
  return {std::move(user),  value_of(usage.held),        value_of(usage.busy),
          joules_of(usage), value_of(usage.idle_energy), value_of(usage.unmeasured.value_or(0))};
}

// The users who held GPUs longest come first.
void list_users(const std::map<std::string, UsageCounters>& by_user, Summary& summary) {
  for (const auto& [user, usage] : by_user) {
    if (usage.held > 0) summary.users.push_back(summary_of(usage, unless_empty(user)));
  }
  std::ranges::sort(summary.users, {}, [](const UserSummary& user) {
    return std::pair(-user.held.number_or(0), user.user.text_or(""));
  });
  const auto lacks_energy = [](const UserSummary& user) {
    return user.unmeasured.number() > 0.01 * user.held.number_or(0);
  };
  if (std::ranges::any_of(summary.users, lacks_energy)) {
    summary.notes.emplace_back(
        "Unmeasured time has no energy: the GPU had no power sensor, or was shared and did not "
        "tell whose work it did, as under MIG");
  }
}

void add_warnings(Prometheus& server, const ReportSubject& subject, Summary& summary) {
  const std::optional<std::string> clash = label_clash_of(server, subject);
  std::vector<std::string> warnings = server.take_warnings();
  if (clash) warnings.push_back("Some use is miscounted: " + *clash);
  summary.is_partial = !warnings.empty();
  summary.notes.insert(summary.notes.begin(), warnings.begin(), warnings.end());
}

void fill_in_energy(const UsedGpu& gpu, energy::GpuEnergy& reading, GpuSummary& details) {
  UsageCounters total;
  std::map<std::string, double> held_by_user;
  double error_joules = 0;
  for (const UsageInterval& interval : gpu.intervals) {
    add(interval.used, total);
    held_by_user[interval.user] += interval.used.held.value_or(0);
    // Each end is known only to within a sample.
    const UsageCounters& used = interval.used;
    const double unsure_seconds =
        gpu.sample_interval + used.unmeasured.value_or(0) + used.unseen.value_or(0);
    error_joules += interval.error_joules + interval.mean_power() * unsure_seconds;
    reading.flags.gap = reading.flags.gap || interval.has_gap;
  }
  const double held = std::ranges::max(held_by_user | std::views::values);
  const double unmeasured = total.unmeasured.value_or(0);
  const Value joules = joules_of(total);
  reading.power_scope = gpu.power_scope;
  reading.flags.gap = reading.flags.gap || (joules.present() && unmeasured > 0.01 * held);
  reading.flags.too_short = held < 10 * gpu.sample_interval;
  details.shares.reset();
  details.held = value_of(held);
  if (!joules.present() || unmeasured > total.held.value_or(0) / 2) {
    reading.partial_energy = unless_zero(joules);
    return;
  }
  const bool has_counter = std::ranges::any_of(
      gpu.starts, [](const ExporterStart& start) { return start.energy.has_value(); });
  reading.energy = joules;
  reading.energy_error =
      rounded(sum(scaled(joules, energy::calibration_error), error_joules), 1000);
  reading.energy_method = std::string(has_counter ? "counter" : "power");
  reading.mean_power = rounded(per(joules, held - unmeasured), 1000);
  if (details.peak_power.present() && details.peak_power.number() < reading.mean_power.number())
    details.peak_power = reading.mean_power;
  details.idle_energy = value_of(total.idle_energy);
}

void fill_in_gpus(const std::vector<UsedGpu>& gpus, Summary& summary) {
  const auto basis = summary.measurement.attribution.value_or(energy::Attribution::measured);
  std::vector<energy::GpuEnergy> sampled = std::exchange(summary.measurement, {}).gpus;
  energy::JobGpus own{basis, {}};
  std::set<std::string> hosts;
  for (std::size_t position = 0; position < gpus.size(); ++position) {
    const UsedGpu& gpu = gpus[position];
    energy::GpuEnergy& reading = summary.measurement.gpus.emplace_back();
    reading.gpu = static_cast<int>(position);
    reading.flags.throttled = position < sampled.size() && sampled[position].flags.throttled;
    GpuSummary& details = summary.gpus[reading.gpu];
    details.name = gpu.name;
    details.uuid = gpu.uuid;
    details.used = true;
    details.place = {gpu.host, gpu.index};
    fill_in_energy(gpu, reading, details);
    own.entries.push_back({reading.gpu, true});  // Its reading holds only the subject's share.
    summary.measurement.simulated = summary.measurement.simulated || gpu.is_simulated;
    hosts.insert(gpu.host);
  }
  energy::attribute(summary.measurement, own);
  summary.hostname = hosts.size() == 1 ? Value(*hosts.begin()) : Value();
}

// The usual advice does not apply, since hiding a GPU does not return it to the scheduler.
std::string advice_on_idle_gpu(const GroupKey& group_key) {
  if (group_key.field == ProcessField::pod)
    return "If the pod does not need it, end the pod or lower its GPU limit, so that others can "
           "use it.";
  if (group_key.field == ProcessField::job)
    return "If the job does not need it, ask Slurm for fewer GPUs, so that others can use it.";
  return "If it is not needed, end what holds it or ask for fewer GPUs, so that others can use it.";
}

void adapt_findings(const ReportSubject& subject, std::vector<Finding>& findings) {
  // These findings compare the GPUs or times of one job, and a user may have many jobs.
  std::erase_if(findings, [&](const Finding& finding) {
    return subject.group_key.field == ProcessField::user &&
           (finding.id == "lagging_gpu" || finding.id == "memory_growing");
  });
  for (Finding& finding : findings) {
    if (finding.id == "held_idle") finding.advice = advice_on_idle_gpu(subject.group_key);
    if (finding.id != "other_user") continue;
    finding.advice =
        "Its share of the energy is an estimate, and the other figures are the whole GPU's. For "
        "exact ones, ask for GPUs of its own.";
  }
}

Period extent_of(const std::vector<UsedGpu>& gpus) {
  Period extent{HUGE_VAL, 0};
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& interval : gpu.intervals) {
      extent = {std::min(extent.begin, interval.period.begin),
                std::max(extent.end, interval.period.end)};
    }
  }
  return extent;
}

struct ReportGrouping {
  GroupKey group_key;
  std::string plural;
  /// Each is a title and a label.
  std::vector<std::pair<std::string, std::string_view>> columns;
};

ReportGrouping grouping_by(std::string_view by) {
  if (by == "user") return {user_group, "users", {{"user", label::user}}};
  if (by == "job")
    return {job_group, "Slurm jobs", {{"job", label::slurm_job}, {"user", label::user}}};
  if (by == "pod")
    return {pod_group, "pods", {{"namespace", label::pod_namespace}, {"pod", label::pod}}};
  if (by == "namespace") return {pod_group, "namespaces", {{"namespace", label::pod_namespace}}};
  throw Error(Failure::usage, "there is no table by " + std::string(by));
}

// The growth is a counter's last value in the window minus its last before it. increase() would
// miss all that a counter has gained before its first scrape.
std::string growth_query(const std::string& labels, const std::string& counters, double seconds) {
  const std::string deduplicated =
      "max by(uuid,gpu,user,slurm_job,pod_namespace,pod_name,since)(max_over_time(" + counters;
  const std::string last = deduplicated + "[" + duration_literal(seconds) + "]))";
  const std::string before = deduplicated + "[" + duration_literal(lookback_seconds) + "] offset " +
                             duration_literal(seconds) + "))";
  return "sum by(" + labels + ")(" + last + " - (" + before + " or 0 * " + last + "))";
}

void add_rows(Prometheus& server, const ReportGrouping& grouping, const ReportSubject& subject,
              UsageReport& report) {
  std::string labels(label::user);
  for (const auto& [column, own] : grouping.columns) {
    report.columns.push_back(column);
    if (own != label::user) labels.append(",").append(own);
  }
  std::map<std::vector<std::string>, UsageCounters> by_names;
  std::map<std::string, UsageCounters> by_user;
  const auto [begin, end] = subject.window;
  for (const UsageFamily& family : usage_families) {
    if (family.type != "counter") continue;
    const std::string counters =
        subject.group_key.series_name(family.suffix) + "{" + subject.matchers + "}";
    for (const PromSeries& series :
         server.query(growth_query(labels, counters, end - begin), end)) {
      const auto names =
          mapped(grouping.columns, [&](const auto& column) { return series.label(column.second); });
      UsageCounters growth;
      growth.*family.number = series.points.back().value;
      add(growth, by_names[names]);
      add(growth, by_user[series.label(label::user)]);
    }
  }
  std::set<std::pair<double, std::vector<std::string>>> by_held_time;
  for (const auto& [names, usage] : by_names) {
    if (usage.held > 0) by_held_time.emplace(-usage.held.value_or(0), names);
  }
  for (const auto& [rank, names] : by_held_time) {
    UsageReport::Row& row = report.rows.emplace_back();
    row.names = mapped(names, unless_empty);
    row.usage = summary_of(by_names.at(names));
  }
  list_users(by_user, report.summary);
}

void note_gaps(Prometheus& server, const Period& window, Summary& summary) {
  constexpr double hour = 3600;
  if (!has_simulated_exporter(server, {window.begin - hour, window.begin}).has_value()) {
    summary.notes.emplace_back(
        "The server has nothing from the start of this time. If exporters ran then, see whether "
        "its retention is long enough");
  }
  const std::string restarted = "count(changes(" + std::string(series::start_time) + "[" +
                                duration_literal(window.end - window.begin) + "]) > 0)";
  if (!server.query(restarted, window.end).empty()) {
    summary.notes.emplace_back(
        "Exporters have restarted, and their gaps are missing here. A report on one user or job "
        "fills them in");
  }
}

[[noreturn]] void throw_no_usage(Prometheus& server, const ReportSubject& subject) {
  std::string remedy = "Check the name, or look further back with --since";
  if (!has_simulated_exporter(server, subject.window).has_value()) {
    remedy = remedy_for_empty_window(server);
  } else if (subject.group_key.field == ProcessField::job &&
             subject.name.find_first_of("_+.") != std::string::npos) {
    remedy = "Give the JobIDRaw that `sacct` shows";
  }
  if (const auto clash = label_clash_of(server, {subject.group_key, "", "", subject.window}))
    remedy += ". Or it is because " + *clash;
  throw_no_data("GPU time of " + subject.name, subject.window, remedy, server);
}

}  // namespace

Summary subject_summary(Prometheus& server, const ReportSubject& subject) {
  std::vector<UsageInterval> intervals = find_usage_intervals(server, subject);
  if (intervals.empty()) throw_no_usage(server, subject);
  std::vector<UsedGpu> gpus = find_used_gpus(server, subject, std::move(intervals));
  std::vector<std::string> notes = fill_restart_gaps(server, subject, gpus);
  const Period extent = extent_of(gpus);
  const std::span charted = std::span(gpus).first(std::min(gpus.size(), max_charted_gpus));

  Summary summary = summarize_time_series(server, subject, charted, extent);
  summary.subject = subject.name;
  summary.start = value_of(extent.begin);
  summary.notes = std::move(notes);
  std::map<std::string, UsageCounters> by_user;
  bool began_earlier = false;
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& interval : gpu.intervals) {
      add(interval.used, by_user[interval.user]);
      if (interval.is_running) summary.exit_status = Reason::pending;
      began_earlier = began_earlier || interval.since < interval.period.begin;
    }
  }
  if (began_earlier && subject.group_key.field != ProcessField::user) {
    summary.notes.emplace_back("It began before the window. An earlier --since takes in all of it");
  }
  fill_in_gpus(gpus, summary);
  summary.measurement.duration = value_of(extent.end - extent.begin);
  adapt_findings(subject, summary.findings);
  if (summary.timeline.series().empty()) {
    summary.notes.emplace_back("The server has no scrape from while it ran, and so no charts");
  } else if (charted.size() < gpus.size()) {
    summary.notes.push_back("Charts and findings are of the first " +
                            std::to_string(charted.size()) + " GPUs");
  }
  list_users(by_user, summary);
  add_warnings(server, subject, summary);
  return summary;
}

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
  summary.start = value_of(window.begin);
  summary.measurement.duration = value_of(window.end - window.begin);
  summary.measurement.simulated = *is_simulated;
  note_gaps(server, window, summary);
  add_rows(server, grouping, subject, report);
  add_warnings(server, subject, summary);
  return report;
}

}  // namespace gwatt::app

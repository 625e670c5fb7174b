#include "features/cluster/usage/report.hpp"

#include <algorithm>
#include <ranges>

#include "features/cluster/prometheus/promql.hpp"
#include "features/cluster/usage/used_gpus.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/model/error.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t most_charted_gpus = 512;

// Whether any exporter in the window was simulated. Absent if it has no exporter's series.
std::optional<bool> has_simulated_exporter(Prometheus& server, const Period& window) {
  const std::vector<Series> found = server.query(
      "max(" + over_time("max", std::string(series::simulated), window.end - window.begin) + ")",
      window.end);
  return found.empty() ? std::nullopt : std::optional(found.front().points.back().value != 0);
}

// What to tell if a scrape target has replaced a label of the subject's counters.
std::optional<std::string> label_clash_of(Prometheus& server, const Subject& subject) {
  const std::string family =
      std::string(subject.group_key.prefix).append(usage_families.front().suffix);
  return label_clash(server, {family},
                     {label::gpu, label::uuid, label::user, subject.group_key.label},
                     subject.window, subject.matchers);
}

std::string remedy_for_empty_window(Prometheus& prometheus) {
  return prometheus.query(std::string(series::simulated)).empty()
             ? "See whether it scrapes `gwatt serve`"
             : "It scrapes `gwatt serve` now, so check the dates, and whether its retention "
               "reaches back that far";
}

[[noreturn]] void fail_for_lack_of(const std::string& what, const Period& window,
                                   const std::string& remedy, Prometheus& prometheus) {
  throw Error(Failure::failed,
              prometheus.name() + " has no " + what + " from " + local_time(window.begin) + " to " +
                  local_time(window.end) + ". " + remedy,
              prometheus.take_warnings());
}

void add(const Usage& more, Usage& total) {
  for (const UsageFamily& family : usage_families) {
    const std::optional<double>& number = more.*family.number;
    if (number) total.*family.number = (total.*family.number).value_or(0) + *number;
  }
}

Value value_of(std::optional<double> number) { return number ? rounded(*number, 1000) : Value(); }

Value joules_of(const Usage& usage) {
  return usage.energy ? value_of(*usage.energy + usage.idle_energy.value_or(0)) : Value();
}

UserSummary summary_of(const Usage& usage, Value user = {}) {
  return {std::move(user),  value_of(usage.held),        value_of(usage.busy),
          joules_of(usage), value_of(usage.idle_energy), value_of(usage.unmeasured.value_or(0))};
}

// Those who have used the most come first.
void list_users(const std::map<std::string, Usage>& by_user, Summary& summary) {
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

void add_warnings(Prometheus& server, const Subject& subject, Summary& summary) {
  const std::optional<std::string> clash = label_clash_of(server, subject);
  std::vector<std::string> warnings = server.take_warnings();
  if (clash) warnings.push_back("Some use is miscounted: " + *clash);
  summary.is_partial = !warnings.empty();
  summary.notes.insert(summary.notes.begin(), warnings.begin(), warnings.end());
}

void enter_energy(const UsedGpu& gpu, energy::GpuEnergy& reading, GpuSummary& about) {
  Usage total;
  std::map<std::string, double> held_by_user;
  double doubt = 0;
  for (const UsageInterval& stay : gpu.stays) {
    add(stay.used, total);
    held_by_user[stay.user] += stay.used.held.value_or(0);
    // Each end is known only to within a sample.
    doubt += stay.doubt + stay.mean_power() * (gpu.interval + stay.used.unmeasured.value_or(0) +
                                               stay.used.unseen.value_or(0));
    reading.flags.gap = reading.flags.gap || stay.has_gap;
  }
  const double held = std::ranges::max(held_by_user | std::views::values);
  const double unmeasured = total.unmeasured.value_or(0);
  const Value joules = joules_of(total);
  reading.power_scope = gpu.power_scope;
  reading.flags.gap = reading.flags.gap || (joules.present() && unmeasured > 0.01 * held);
  reading.flags.too_short = held < 10 * gpu.interval;
  about.shares.reset();
  about.held = value_of(held);
  if (!joules.present() || unmeasured > total.held.value_or(0) / 2) {
    reading.partial_energy = unless_zero(joules);
    return;
  }
  const bool has_counter = std::ranges::any_of(
      gpu.starts, [](const ExporterStart& start) { return start.energy.has_value(); });
  reading.energy = joules;
  reading.energy_error = rounded(sum(scaled(joules, energy::calibration_error), doubt), 1000);
  reading.energy_method = std::string(has_counter ? "counter" : "power");
  reading.mean_power = rounded(per(joules, held - unmeasured), 1000);
  if (about.peak_power.present() && about.peak_power.number() < reading.mean_power.number())
    about.peak_power = reading.mean_power;
  about.idle_energy = value_of(total.idle_energy);
}

void enter_gpus(const std::vector<UsedGpu>& gpus, Summary& summary) {
  const auto basis = summary.measurement.attribution.value_or(energy::Attribution::measured);
  std::vector<energy::GpuEnergy> sampled = std::exchange(summary.measurement, {}).gpus;
  energy::JobGpus own{basis, {}};
  std::set<std::string> hosts;
  for (std::size_t position = 0; position < gpus.size(); ++position) {
    const UsedGpu& gpu = gpus[position];
    energy::GpuEnergy& reading = summary.measurement.gpus.emplace_back();
    reading.gpu = static_cast<int>(position);
    reading.flags.throttled = position < sampled.size() && sampled[position].flags.throttled;
    GpuSummary& about = summary.gpus[reading.gpu];
    about.name = gpu.name;
    about.uuid = gpu.uuid;
    about.used = true;
    about.place = {gpu.host, gpu.index};
    enter_energy(gpu, reading, about);
    own.entries.push_back({reading.gpu, true});  // Its reading holds only the subject's share.
    summary.measurement.simulated = summary.measurement.simulated || gpu.is_simulated;
    hosts.insert(gpu.host);
  }
  energy::attribute(summary.measurement, own);
  summary.hostname = hosts.size() == 1 ? Value(*hosts.begin()) : Value();
}

// To hide a GPU from a program does not give it back to a scheduler.
std::string advice_on_idle_gpu(const GroupKey& group_key) {
  if (group_key.field == ProcessField::pod)
    return "If the pod does not need it, end the pod or lower its GPU limit, so that others can "
           "use it.";
  if (group_key.field == ProcessField::job)
    return "If the job does not need it, ask Slurm for fewer GPUs, so that others can use it.";
  return "If it is not needed, end what holds it or ask for fewer GPUs, so that others can use it.";
}

void fit_findings(const Subject& subject, std::vector<Finding>& findings) {
  // These compare the GPUs and the times of one job.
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

template <class Predicate>
bool has_stay(const std::vector<UsedGpu>& gpus, const Predicate& holds) {
  return std::ranges::any_of(
      gpus, [&](const UsedGpu& gpu) { return std::ranges::any_of(gpu.stays, holds); });
}

struct Division {
  GroupKey group_key;
  std::string plural;
  std::vector<std::pair<std::string, std::string_view>> columns;  ///< Each with its label.
};

Division division_by(std::string_view by) {
  if (by == "user") return {user_group, "users", {{"user", label::user}}};
  if (by == "job")
    return {job_group, "Slurm jobs", {{"job", label::slurm_job}, {"user", label::user}}};
  if (by == "pod")
    return {pod_group, "pods", {{"namespace", label::pod_namespace}, {"pod", label::pod}}};
  if (by == "namespace") return {pod_group, "namespaces", {{"namespace", label::pod_namespace}}};
  throw Error(Failure::usage, "there is no table by " + std::string(by));
}

// A counter's last value in the window, less its last before it. increase() would miss all that a
// counter has gained before its first scrape.
std::string growth_by(const std::string& labels, const std::string& counters, double seconds) {
  const std::string once =
      "max by(uuid,gpu,user,slurm_job,pod_namespace,pod_name,since)(max_over_time(" + counters;
  const std::string last = once + "[" + duration_literal(seconds) + "]))";
  const std::string before = once + "[" + duration_literal(seconds_of_look_back) + "] offset " +
                             duration_literal(seconds) + "))";
  return "sum by(" + labels + ")(" + last + " - (" + before + " or 0 * " + last + "))";
}

void add_rows(Prometheus& server, const Division& division, const Subject& subject,
              UsageReport& report) {
  std::string labels(label::user);
  for (const auto& [column, own] : division.columns) {
    report.columns.push_back(column);
    if (own != label::user) labels.append(",").append(own);
  }
  std::map<std::vector<std::string>, Usage> by_names;
  std::map<std::string, Usage> by_user;
  const auto [begin, end] = subject.window;
  for (const UsageFamily& family : usage_families) {
    if (family.type != "counter") continue;
    const std::string counters =
        std::string(subject.group_key.prefix).append(family.suffix) + "{" + subject.matchers + "}";
    for (const Series& series : server.query(growth_by(labels, counters, end - begin), end)) {
      std::vector<std::string> names;
      names.reserve(division.columns.size());
      for (const auto& [column, own] : division.columns) names.push_back(series.label(own));
      Usage grown;
      grown.*family.number = series.points.back().value;
      add(grown, by_names[names]);
      add(grown, by_user[series.label(label::user)]);
    }
  }
  std::set<std::pair<double, std::vector<std::string>>> most_first;
  for (const auto& [names, usage] : by_names) {
    if (usage.held > 0) most_first.emplace(-usage.held.value_or(0), names);
  }
  for (const auto& [rank, names] : most_first) {
    UsageReport::Row& row = report.rows.emplace_back();
    for (const std::string& name : names) row.names.push_back(unless_empty(name));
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

[[noreturn]] void fail_for_lack_of_use(Prometheus& server, const Subject& subject) {
  std::string remedy = "Check the name, or look further back with --since";
  if (!has_simulated_exporter(server, subject.window).has_value()) {
    remedy = remedy_for_empty_window(server);
  } else if (subject.group_key.field == ProcessField::job &&
             subject.name.find_first_of("_+.") != std::string::npos) {
    remedy = "Give the JobIDRaw that `sacct` shows";
  }
  if (const auto clash = label_clash_of(server, {subject.group_key, "", "", subject.window}))
    remedy += ". Or it is because " + *clash;
  fail_for_lack_of("GPU time of " + subject.name, subject.window, remedy, server);
}

}  // namespace

Summary report_on(Prometheus& server, const Subject& subject) {
  std::vector<UsageInterval> stays = find_usage_intervals(server, subject);
  if (stays.empty()) fail_for_lack_of_use(server, subject);
  std::vector<UsedGpu> gpus = gather_gpus(server, subject, std::move(stays));
  std::vector<std::string> notes = bridge_restarts(server, subject, gpus);
  const Period extent = extent_of(gpus);
  const std::span charted = std::span(gpus).first(std::min(gpus.size(), most_charted_gpus));

  Summary summary = summarize_time_series(server, subject, charted, extent);
  summary.subject = subject.name;
  summary.start = value_of(extent.begin);
  summary.notes = std::move(notes);
  if (has_stay(gpus, std::mem_fn(&UsageInterval::is_running)))
    summary.exit_status = Reason::pending;
  if (subject.group_key.field != ProcessField::user &&
      has_stay(gpus, [](const UsageInterval& stay) { return stay.since < stay.period.begin; })) {
    summary.notes.emplace_back("It began before the window. An earlier --since takes in all of it");
  }
  enter_gpus(gpus, summary);
  summary.measurement.duration = value_of(extent.end - extent.begin);
  fit_findings(subject, summary.findings);
  if (summary.timeline.series().empty()) {
    summary.notes.emplace_back("The server has no scrape from while it ran, and so no charts");
  } else if (charted.size() < gpus.size()) {
    summary.notes.push_back("Charts and findings are of the first " +
                            std::to_string(charted.size()) + " GPUs");
  }
  std::map<std::string, Usage> by_user;
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& stay : gpu.stays) add(stay.used, by_user[stay.user]);
  }
  list_users(by_user, summary);
  add_warnings(server, subject, summary);
  return summary;
}

UsageReport usage_report_by(Prometheus& server, std::string_view by,
                            const std::optional<std::string>& user, const Period& window) {
  const Division division = division_by(by);
  const std::optional<bool> is_simulated = has_simulated_exporter(server, window);
  if (!is_simulated)
    fail_for_lack_of("series of gwatt", window, remedy_for_empty_window(server), server);
  Subject subject{division.group_key, "all " + division.plural, "", window};
  if (user) {
    subject.name = (by == "user" ? "user " : division.plural + " of user ") + *user;
    subject.matchers = equals(label::user, *user);
  }
  UsageReport report;
  report.by = by;
  Summary& summary = report.summary;
  summary.subject = subject.name;
  summary.start = value_of(window.begin);
  summary.measurement.duration = value_of(window.end - window.begin);
  summary.measurement.simulated = *is_simulated;
  note_gaps(server, window, summary);
  add_rows(server, division, subject, report);
  add_warnings(server, subject, summary);
  return report;
}

}  // namespace gwatt::app

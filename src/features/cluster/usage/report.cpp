#include "features/cluster/usage/report.hpp"

#include <ranges>

#include "features/cluster/usage/duplicate_exporters.hpp"
#include "features/cluster/usage/report_parts.hpp"
#include "features/report/findings.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/model/error.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_charted_gpus = 512;

void add_interval(const UsageInterval& interval, UsageTotals& total) {
  const UsageCounters& used = interval.used;
  total.add({used.held,
             used.busy,
             used.energy,
             used.idle_energy,
             used.unmeasured,
             {},
             {},
             {},
             interval.lacks_use});
}

UsageTotals totals_of(const UsedGpu& gpu) {
  UsageTotals total;
  for (const UsageInterval& interval : gpu.intervals) add_interval(interval, total);
  for (const UsageInterval& interval : gpu.allocations)
    total.add(interval.allocation.value_or(UsageTotals()));
  return total;
}

void fill_in_energy(const UsedGpu& gpu, energy::GpuEnergy& reading, GpuSummary& details) {
  const UsageTotals total = totals_of(gpu);
  std::map<std::string, double> held_by_user{{"", 0}};
  double error_joules = 0;
  for (const UsageInterval& interval : gpu.intervals) {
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
  const Value joules = summary_of(total).energy;
  const double unused = total.unused.value_or(0) - total.unseen_allocated.value_or(0);
  reading.power_scope = gpu.power_scope;
  reading.flags.gap = reading.flags.gap || (joules.present() && unmeasured > 0.01 * held);
  reading.flags.too_short = held + unused < 10 * gpu.sample_interval;
  details.shares.reset();
  details.held = in_thousandths(held);
  details.allocated = in_thousandths(total.allocated);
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
  reading.mean_power = rounded(per(joules, held + unused - unmeasured), 1000);
  if (details.peak_power.present() && details.peak_power.number() < reading.mean_power.number())
    details.peak_power = reading.mean_power;
  details.idle_energy = in_thousandths(total.idle_energy);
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
  if (subject.group_key.field == ProcessField::user || subject.is_several_jobs)
    drop_single_job_findings(findings);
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
    for (const auto* const intervals : {&gpu.intervals, &gpu.allocations}) {
      for (const UsageInterval& interval : *intervals)
        extent = {std::min(extent.begin, interval.period.begin),
                  std::max(extent.end, interval.period.end)};
    }
  }
  return extent;
}

// Returns an interval for each allocation of a GPU.
std::vector<UsageInterval> find_allocations(Prometheus& server, const ReportSubject& subject) {
  const std::vector<std::string_view> labels{label::instance, label::gpu,       label::uuid,
                                             label::user,     label::slurm_job, label::since};
  UsageByLabels allocated, unused;
  add_counter_growth(server, allocated_families(), subject.matchers, subject.window, labels,
                     allocated);
  if (allocated.empty()) return {};
  add_counter_growth(server, unused_families(), subject.matchers, subject.window, labels, unused);
  std::vector<UsageInterval> found;
  for (const auto& [names, totals] : allocated) {
    const auto gpu = text::parse_integer<std::uint16_t>(names[1]);
    if (!gpu) continue;
    const double since = text::parse_number(names[5]).value_or(0),
                 begin = std::max(since, subject.window.begin);
    const GpuAddress address{names[0], *gpu, names[2]};
    UsageTotals& own =
        found
            .emplace_back(UsageInterval{
                address,
                {address},
                names[3],
                since,
                {begin, std::min(begin + totals.allocated.value_or(0), subject.window.end)},
                {}})
            .allocation.emplace(totals);
    std::erase_if(unused, [&, &key = names](const auto& entry) {
      const bool is_its = std::equal(key.begin() + 1, key.end() - 1, entry.first.begin() + 1) &&
                          entry.first[0] == key[0];
      if (is_its) own.add(entry.second);
      return is_its;
    });
  }
  return found;
}

// Where two exporters watched one of the subject's GPUs, only the one that saw more of its time
// counts. Returns false if that one has missed a part of it.
bool leave_out_duplicates(Prometheus& server, ReportSubject& subject) {
  const auto times = [&](const std::string& function) {
    const std::string seen =
        selector({families_of(subject.group_key).last_seen}, server.matching(subject.matchers));
    const std::string allocated =
        selector({series::allocation_seen}, server.matching(subject.matchers));
    const double seconds = subject.window.end - subject.window.begin;
    return server.query(function + " by(instance,uuid)(" + over_time(function, seen, seconds) +
                            " or " + over_time(function, allocated, seconds) + ")",
                        subject.window.end);
  };
  std::map<std::string, std::set<std::string>> by_uuid;
  Period extent{subject.window.end, 0};
  for (const PromSeries& one : times("max")) {
    by_uuid[one.label(label::uuid)].insert(one.label(label::instance));
    extent.end = std::max(extent.end, one.points.back().value);
  }
  std::set<std::string> sharing;
  for (const auto& [uuid, instances] : by_uuid) {
    if (instances.size() > 1 && !uuid.empty()) sharing.insert(instances.begin(), instances.end());
  }
  if (sharing.empty()) return true;
  for (const PromSeries& one : times("min"))
    extent.begin = std::min(extent.begin, one.points.back().value);
  extent = {std::max(extent.begin, subject.window.begin), std::max(extent.end, extent.begin + 1)};
  const std::vector<DuplicateExporter> duplicates = find_duplicate_exporters(server, extent);
  subject.matchers = both(subject.matchers, without_duplicates(duplicates));
  return std::ranges::none_of(duplicates, [&](const DuplicateExporter& one) {
    return sharing.contains(one.instance) && !one.alone.empty();
  });
}

void add_unused_findings(const std::vector<UsedGpu>& gpus, const ReportSubject& subject,
                         Summary& summary) {
  for (std::size_t position = 0; position < gpus.size(); ++position) {
    const UsageTotals total = totals_of(gpus[position]);
    // The time with a process whose job cannot be told is neither held nor unused.
    const double vacant = total.unused.value_or(0) - total.unseen_allocated.value_or(0);
    const bool is_never_used = total.held.value_or(0) == 0 && vacant > 0 &&
                               total.unseen_allocated.value_or(0) < vacant / 10 &&
                               vacant > total.allocated.value_or(0) / 2;
    if (!is_never_used) continue;
    summary.findings.push_back(
        {"allocated_unused", static_cast<int>(position),
         gpus[position].allocations.front().since < subject.window.begin
             ? "Allocated and not used in this time"
             : "Allocated and never used",
         "It was allocated for " + text::duration(total.allocated.value_or(0)) +
             ", and no process was seen on it.",
         advice_on_idle_gpu(subject.group_key),
         gpus[position].allocations.front().period.begin - summary.start.number_or(0)});
  }
}

std::map<std::string, UsageTotals> usage_by_user(const std::vector<UsedGpu>& gpus) {
  std::map<std::string, UsageTotals> by_user;
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& interval : gpu.intervals)
      add_interval(interval, by_user[interval.user]);
  }
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& interval : gpu.allocations) {
      const bool takes_user = interval.user.empty() && !by_user.empty();
      (takes_user ? by_user.begin()->second : by_user[interval.user])
          .add(interval.allocation.value_or(UsageTotals()));
    }
  }
  for (auto& [user, usage] : by_user) {
    // The held time can be known for longer than the server has scrapes.
    if (usage.is_partial && usage.allocated)
      usage.allocated = std::max(usage.allocated, usage.held);
    usage.is_partial = usage.is_partial || usage.was_unobserved();
  }
  return by_user;
}

void add_gap_notes(const std::vector<UsedGpu>& gpus, const ReportSubject& subject,
                   const std::map<std::string, UsageTotals>& by_user, Summary& summary) {
  bool began_earlier = false, is_explained = false;
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& interval : gpu.intervals) {
      if (interval.is_running) summary.exit_status = Reason::pending;
      began_earlier = began_earlier || interval.since < interval.period.begin;
      is_explained = is_explained || (interval.lacks_use && !summary.notes.empty());
    }
  }
  summary.is_partial =
      std::ranges::any_of(by_user, [](const auto& entry) { return entry.second.is_partial; });
  if (summary.is_partial && !is_explained)
    summary.notes.insert(summary.notes.begin(),
                         "For a part of its time, a GPU could not be read or the server has no "
                         "scrape, and that use is not known");
  if (began_earlier && subject.group_key.field != ProcessField::user)
    summary.notes.emplace_back("It began before the window. An earlier --since takes in all of it");
}

[[noreturn]] void throw_no_usage(Prometheus& server, const ReportSubject& subject) {
  std::string remedy = "Check the name, or look further back with --since";
  if (!has_simulated_exporter(server, subject.window).has_value()) {
    remedy = remedy_for_empty_window(server);
  } else if (subject.group_key.field == ProcessField::job &&
             subject.name.find_first_of("_+.") != std::string::npos) {
    remedy = "Check the name, or give the JobIDRaw that `sacct` shows";
  }
  if (const auto clash = label_clash_of(server, {subject.group_key, "", "", subject.window}))
    remedy += ". Or it is because " + *clash;
  throw_no_data("GPU time of " + subject.name, subject.window, remedy, server);
}

}  // namespace

Summary subject_summary(Prometheus& server, ReportSubject subject) {
  const bool has_one_view = leave_out_duplicates(server, subject);
  std::vector<UsageInterval> intervals = find_usage_intervals(server, subject);
  append_all(intervals, find_allocations(server, subject));
  if (intervals.empty()) throw_no_usage(server, subject);
  std::ranges::sort(intervals, {}, &UsageInterval::since);
  std::vector<UsedGpu> gpus = find_used_gpus(server, subject, std::move(intervals));
  std::vector<std::string> notes = fill_restart_gaps(server, subject, gpus);
  const Period extent = extent_of(gpus);
  const std::span charted = std::span(gpus).first(std::min(gpus.size(), max_charted_gpus));

  Summary summary = summarize_time_series(server, subject, charted, extent);
  summary.subject = subject.name;
  summary.start = in_thousandths(extent.begin);
  summary.notes = std::move(notes);
  const std::map<std::string, UsageTotals> by_user = usage_by_user(gpus);
  add_gap_notes(gpus, subject, by_user, summary);
  if (!has_one_view) {
    summary.is_partial = true;
    summary.notes.insert(summary.notes.begin(),
                         "Two exporters watched its GPUs, and only one counts here. The usage "
                         "table has the time in which the other ran alone");
  }
  fill_in_gpus(gpus, summary);
  summary.measurement.duration = in_thousandths(extent.end - extent.begin);
  adapt_findings(subject, summary.findings);
  add_unused_findings(gpus, subject, summary);
  const bool was_held =
      std::ranges::any_of(gpus, [](const UsedGpu& gpu) { return !gpu.intervals.empty(); });
  if (summary.timeline.series().empty() && was_held) {
    summary.notes.emplace_back("The server has no scrape from while it ran, and so no charts");
  } else if (charted.size() < gpus.size()) {
    summary.notes.push_back("Charts and findings are of the first " +
                            std::to_string(charted.size()) + " GPUs");
  }
  list_users(by_user, summary);
  add_warnings(server, subject, summary);
  return summary;
}

}  // namespace gwatt::app

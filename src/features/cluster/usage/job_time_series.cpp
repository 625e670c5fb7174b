#include "features/cluster/usage/usage_intervals.hpp"

#include "features/cluster/hosts/host_series.hpp"
#include "features/cluster/prometheus/promql.hpp"
#include "features/report/summarizer.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/normalizer.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

// These limits are far below the 11,000 points a series that a server allows.
constexpr double max_points = 1000, max_points_of_all_gpus = 100'000, min_step = 0.2;
// A fault that ends a job may be noticed only after it.
constexpr double fault_delay = 60;

constexpr std::array charted_fields{gpu_util,    enc_util,  dec_util,     tensor_activity,
                                    mem_used,    mem_total, temp,         power,
                                    power_limit, gpu_clock, gpu_clock_max};

// Merges the tenants into one process for each user's job or pod, named as the findings expect.
void tenants_to_processes(Gpu& gpu) {
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  for (const Process& tenant : std::exchange(gpu.processes.items, {})) {
    // An exporter in a container knows few users by name, and gives their numbers.
    std::string user = tenant[ProcessField::user].text_or("");
    if (text::parse_integer<std::uint32_t>(user)) user.insert(0, "uid ");
    const std::string pod = tenant[ProcessField::pod].text_or("");
    const std::string job = tenant[ProcessField::job].text_or("") + pod;
    const auto [entry, is_new] = positions.try_emplace({user, job}, positions.size());
    Process& process =
        is_new ? gpu.processes.items.emplace_back() : gpu.processes.items[entry->second];
    process[ProcessField::user] = unless_empty(user);
    process[ProcessField::job] = unless_empty(job);
    process[ProcessField::gpu_instance] = tenant[ProcessField::gpu_instance];
    fill_if_absent(process[ProcessField::cpu_util], tenant[ProcessField::cpu_util]);
    const std::string pod_namespace = tenant[ProcessField::namespace_].text_or("");
    if (!pod.empty())
      process[ProcessField::command] =
          "pod " + (pod_namespace.empty() ? pod : text::join({pod_namespace, pod}, "/"));
    gpu.processes.missing.reset();
  }
}

class JobTimeSeries {
 public:
  JobTimeSeries(Prometheus& server, const ReportSubject& subject, std::span<const UsedGpu> gpus,
                const Period& extent)
      : server_(server), subject_(subject), gpus_(gpus), extent_(extent) {
    std::set<GpuAddress> addresses;
    for (std::size_t position = 0; position < gpus.size(); ++position) {
      for (const UsageInterval& interval : gpus[position].intervals) {
        for (const GpuAddress& address : interval.all_addresses)
          positions_.emplace(address, position);
        addresses.insert(interval.all_addresses.begin(), interval.all_addresses.end());
      }
    }
    instance_matchers_ = mapped(instance_matchers(addresses),
                                [&](const std::string& one) { return server.matching(one); });
    subject_selector_ = selector({series::tenant_info}, server.matching(subject.matchers));
    const double points =
        std::min(max_points, max_points_of_all_gpus / static_cast<double>(gpus.size()));
    step_ = std::ceil(std::max((extent.end - extent.begin) / points, min_step) * 1000) / 1000;
    last_step_ = static_cast<std::size_t>((extent.end - extent.begin) / step_);
  }

  Summary summarize() {
    for (const std::string& hosts : instance_matchers_) {
      fetch_readings(hosts);
      fetch_faults(hosts);
    }
    Summarizer summarizer;
    Normalizer normalizer({}, summarizer);
    for (std::size_t step = 0; step <= last_step_; ++step) normalizer.add({snapshot_at(step)});
    normalizer.finish();
    Summary summary = summarizer.finish().value_or(Summary());
    summary.timeline.reach(extent_.end - extent_.begin);
    summary.measurement.attribution =
        was_shared_ ? energy::Attribution::shared : energy::Attribution::measured;
    for (const auto& [position, time] : stalled_) {
      summary.findings.push_back(
          {"gpu_stalled", position, "Stalled", "For a time its driver did not answer.",
           "Look for Xid errors in that host's `dmesg`.", std::max(time - extent_.begin, 0.0)});
    }
    constexpr double usual_scrape_interval = 15;
    if (step_ <= usual_scrape_interval) return summary;
    for (const std::string& hosts : instance_matchers_) {
      raise_peaks(hosts, mem_used, &GpuSummary::peak_mem_used, summary);
      raise_peaks(hosts, power, &GpuSummary::peak_power, summary);
      raise_peaks(hosts, temp, &GpuSummary::peak_temp, summary);
    }
    return summary;
  }

 private:
  struct GpuSeries : PromSeries {
    std::size_t position = 0;
    std::size_t next = 0;  ///< This is the first point that has not been used.
  };

  [[nodiscard]] std::size_t step_of(double time) const {
    return static_cast<std::size_t>(std::clamp(std::round((time - extent_.begin) / step_), 0.0,
                                               static_cast<double>(last_step_)));
  }

  std::vector<GpuSeries> fetch(const std::string& expression, double end, double step) {
    std::vector<GpuSeries> found;
    for (PromSeries& series : server_.query_range(expression, extent_.begin, end, step)) {
      const auto position = positions_.find(address_of(series).value_or(GpuAddress{"", -1, ""}));
      if (position != positions_.end()) found.push_back({std::move(series), position->second});
    }
    return found;
  }

  // The join keeps only scrapes in which the subject was on that GPU.
  [[nodiscard]] std::string while_subject_present(const std::string& expression) const {
    return expression + " and on(instance,gpu,uuid) " + subject_selector_;
  }

  void add_gpu_series(const std::string& expression) {
    append_all(series_, fetch(while_subject_present(expression), extent_.end, step_));
  }

  void fetch_readings(const std::string& hosts) {
    std::vector<std::string> names{std::string(series::throttle)};
    for (const GpuField field : charted_fields) names.push_back(family_of(field).name);
    add_gpu_series(selector(names, hosts));
    const auto of_tenants = [&](std::string_view family) {
      return selector({family}, hosts + ",type=\"\"");
    };
    add_gpu_series(of_tenants(series::tenant_info));
    // A sum over several processes says nothing of one saturated core.
    add_gpu_series("(" + of_tenants(family_of(ProcessField::cpu_util).name) +
                   " and ignoring(__type__,__unit__) " + of_tenants(series::tenant_processes) +
                   " == 1)");
  }

  [[nodiscard]] bool was_in_use(std::size_t position, double time, double slack) const {
    return std::ranges::any_of(gpus_[position].intervals, [&](const UsageInterval& interval) {
      return time >= interval.period.begin && time <= interval.period.end + slack;
    });
  }

  void fetch_faults(const std::string& hosts) {
    constexpr double xid_delay = 2;
    const double step = std::max(step_, 1.0);
    const double end =
        std::max(std::min(extent_.end + fault_delay, subject_.window.end), extent_.begin) + step;
    const std::string xids =
        over_time("max", selector({series::xid_time}, hosts), step + fault_delay);
    for (const GpuSeries& one : fetch(xids, end, step)) {
      const auto xid = text::parse_integer<std::uint32_t>(one.label("xid"));
      for (const PromPoint& point : one.points) {
        if (xid && was_in_use(one.position, point.value,
                              gpus_[one.position].sample_interval + xid_delay)) {
          xids_.emplace(point.value, one.position, *xid);
        }
      }
    }
    const std::string bad_states =
        selector({series::gpu_state}, hosts + ",state=~\"lost|stalled\"");
    for (const GpuSeries& one : fetch(over_time("max", bad_states, step) + " > 0", end, step)) {
      const bool is_lost = one.label("state") == "lost";
      const auto first = std::ranges::find_if(one.points, [&](const PromPoint& point) {
        return was_in_use(one.position, point.time,
                          (is_lost ? fault_delay : fault_delay / 2) + step);
      });
      if (first == one.points.end()) continue;
      if (is_lost)
        lost_.emplace(step_of(first->time), one.position);
      else
        stalled_.emplace(static_cast<int>(one.position), first->time);
    }
  }

  Snapshot snapshot_at(std::size_t step) {
    const double time = extent_.begin + static_cast<double>(step) * step_;
    Snapshot snapshot;
    snapshot.time = time;
    std::vector<ClusterGpu> readings(gpus_.size());
    for (GpuSeries& one : series_) {
      const std::vector<PromPoint>& points = one.points;
      for (; one.next < points.size() && step_of(points[one.next].time) <= step; ++one.next)
        add_gpu_point(one, points[one.next].value, readings[one.position]);
    }
    for (std::size_t position = 0; position < gpus_.size(); ++position) {
      Gpu& one = snapshot.gpus.emplace_back(std::move(readings[position]));
      one[gpu] = static_cast<double>(position);
      one[name] = gpus_[position].name;
      one[mem_scope] = gpus_[position].mem_scope;
      tenants_to_processes(one);
      was_shared_ = was_shared_ || one.processes.items.size() > 1;
    }
    for (const auto& [lost_at, position] : lost_) {
      if (lost_at == step) snapshot.gpus[position][state] = std::string("lost");
    }
    for (; !xids_.empty() && step_of(std::get<0>(*xids_.begin())) <= step;
         xids_.erase(xids_.begin())) {
      const auto& [when, position, xid] = *xids_.begin();
      snapshot.events.push_back({time, static_cast<int>(position), xid});
    }
    return snapshot;
  }

  // Long steps skip most scrapes and their peaks. A step that began before the subject is left out.
  void raise_peaks(const std::string& hosts, GpuField field, Value GpuSummary::* member,
                   Summary& summary) {
    const FieldFamily& family = family_of(field);
    const std::string highest = over_time("max", selector({family.name}, hosts), step_);
    const std::string expression = while_subject_present(while_subject_present(highest)) +
                                   " offset " + duration_literal(step_);
    for (const GpuSeries& one : fetch(expression, extent_.end, step_)) {
      const Value highest_value =
          family.from_base_unit(std::ranges::max(one.points, {}, &PromPoint::value).value);
      Value& peak = summary.gpus[static_cast<int>(one.position)].*member;
      if (highest_value.number() > peak.number()) peak = highest_value;
    }
  }

  Prometheus& server_;
  const ReportSubject& subject_;
  std::span<const UsedGpu> gpus_;
  Period extent_;
  std::map<GpuAddress, std::size_t> positions_;
  std::vector<std::string> instance_matchers_;
  std::string subject_selector_;
  double step_ = 1;
  std::size_t last_step_ = 0;
  std::vector<GpuSeries> series_;
  std::map<int, double> stalled_;  ///< This holds when each GPU first stalled.
  bool was_shared_ = false;
  std::set<std::tuple<double, std::size_t, std::uint64_t>> xids_;
  /// Each pair is a step and a GPU's position.
  std::set<std::pair<std::size_t, std::size_t>> lost_;
};

}  // namespace

Summary summarize_time_series(Prometheus& server, const ReportSubject& subject,
                              std::span<const UsedGpu> gpus, const Period& extent) {
  return JobTimeSeries(server, subject, gpus, extent).summarize();
}

}  // namespace gwatt::app

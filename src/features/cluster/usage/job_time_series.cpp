#include "features/cluster/usage/used_gpus.hpp"

#include <algorithm>

#include "features/cluster/hosts/host_series.hpp"
#include "features/cluster/prometheus/promql.hpp"
#include "features/report/summarizer.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/normalizer.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

// Far below the 11,000 points a series that a server gives.
constexpr double most_points = 1000, most_points_of_all_gpus = 100'000, shortest_step = 0.2;
// A fault that ends a job may be noticed only after it.
constexpr double aftermath = 60;

constexpr std::array charted{gpu_util,    enc_util,  dec_util,     tensor_activity,
                             mem_used,    mem_total, temp,         power,
                             power_limit, gpu_clock, gpu_clock_max};

// Makes a process of each user's job or pod, named as the findings name a process.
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
    const std::string name_space = tenant[ProcessField::namespace_].text_or("");
    if (!pod.empty())
      process[ProcessField::command] =
          "pod " + (name_space.empty() ? pod : text::join({name_space, pod}, "/"));
    gpu.processes.missing.reset();
  }
}

class JobTimeSeries {
 public:
  JobTimeSeries(Prometheus& server, const Subject& subject, std::span<const UsedGpu> gpus,
                const Period& extent)
      : server_(server), subject_(subject), gpus_(gpus), extent_(extent) {
    std::set<GpuAddress> addresses;
    for (std::size_t position = 0; position < gpus.size(); ++position) {
      for (const UsageInterval& stay : gpus[position].stays) {
        for (const GpuAddress& address : stay.all_addresses) positions_.emplace(address, position);
        addresses.insert(stay.all_addresses.begin(), stay.all_addresses.end());
      }
    }
    batches_ = among_instances(addresses);
    own_ = selector({series::tenant_info}, subject.matchers);
    const double points =
        std::min(most_points, most_points_of_all_gpus / static_cast<double>(gpus.size()));
    step_ = std::ceil(std::max((extent.end - extent.begin) / points, shortest_step) * 1000) / 1000;
    last_ = static_cast<std::size_t>((extent.end - extent.begin) / step_);
  }

  Summary summarize() {
    for (const std::string& among : batches_) {
      find_readings(among);
      find_faults(among);
    }
    Summarizer summarizer;
    Normalizer normalizer({}, summarizer);
    for (std::size_t column = 0; column <= last_; ++column) normalizer.add({snapshot_at(column)});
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
    for (const std::string& among : batches_) {
      raise_peaks(among, mem_used, &GpuSummary::peak_mem_used, summary);
      raise_peaks(among, power, &GpuSummary::peak_power, summary);
      raise_peaks(among, temp, &GpuSummary::peak_temp, summary);
    }
    return summary;
  }

 private:
  struct Track {
    Series series;
    std::size_t position = 0;
    std::size_t next = 0;  ///< The first point that has not been used.
  };

  [[nodiscard]] std::size_t column_of(double time) const {
    return static_cast<std::size_t>(
        std::clamp(std::round((time - extent_.begin) / step_), 0.0, static_cast<double>(last_)));
  }

  std::vector<Track> ask(const std::string& expression, double end, double step) {
    std::vector<Track> tracks;
    for (Series& series : server_.query_range(expression, extent_.begin, end, step)) {
      const auto position = positions_.find(address_of(series).value_or(GpuAddress{"", -1, ""}));
      if (position == positions_.end()) continue;
      tracks.push_back({std::move(series), position->second});
    }
    return tracks;
  }

  // The join keeps only scrapes in which the subject was on that GPU.
  [[nodiscard]] std::string while_own(const std::string& expression) const {
    return expression + " and on(instance,gpu,uuid) " + own_;
  }

  void add_tracks(const std::string& expression) {
    append_all(tracks_, ask(while_own(expression), extent_.end, step_));
  }

  void find_readings(const std::string& among) {
    std::vector<std::string> names{std::string(series::throttle)};
    for (const GpuField field : charted) names.push_back(family_of(field).name);
    add_tracks(selector(names, among));
    const auto of_tenants = [&](std::string_view family) {
      return selector({family}, among + ",type=\"\"");
    };
    add_tracks(of_tenants(series::tenant_info));
    // A sum over several processes says nothing of one saturated core.
    add_tracks("(" + of_tenants(family_of(ProcessField::cpu_util).name) + " and " +
               of_tenants(series::tenant_processes) + " == 1)");
  }

  [[nodiscard]] bool was_there(std::size_t position, double time, double slack) const {
    return std::ranges::any_of(gpus_[position].stays, [&](const UsageInterval& stay) {
      return time >= stay.period.begin && time <= stay.period.end + slack;
    });
  }

  void find_faults(const std::string& among) {
    constexpr double xid_delay = 2;
    const double step = std::max(step_, 1.0);
    const double end =
        std::max(std::min(extent_.end + aftermath, subject_.window.end), extent_.begin) + step;
    const std::string xids =
        over_time("max", selector({series::xid_time}, among), step + aftermath);
    for (const Track& track : ask(xids, end, step)) {
      const auto xid = text::parse_integer<std::uint32_t>(track.series.label("xid"));
      for (const Point& point : track.series.points) {
        if (xid &&
            was_there(track.position, point.value, gpus_[track.position].interval + xid_delay)) {
          xids_.emplace(point.value, track.position, *xid);
        }
      }
    }
    const std::string bad_states =
        selector({series::gpu_state}, among + ",state=~\"lost|stalled\"");
    for (const Track& track : ask(over_time("max", bad_states, step) + " > 0", end, step)) {
      const bool is_lost = track.series.label("state") == "lost";
      const auto first = std::ranges::find_if(track.series.points, [&](const Point& point) {
        return was_there(track.position, point.time, (is_lost ? aftermath : aftermath / 2) + step);
      });
      if (first == track.series.points.end()) continue;
      if (is_lost)
        lost_.emplace(column_of(first->time), track.position);
      else
        stalled_.emplace(static_cast<int>(track.position), first->time);
    }
  }

  Snapshot snapshot_at(std::size_t column) {
    const double time = extent_.begin + static_cast<double>(column) * step_;
    Snapshot snapshot;
    snapshot.time = time;
    std::vector<ClusterGpu> read(gpus_.size());
    for (Track& track : tracks_) {
      const std::vector<Point>& points = track.series.points;
      for (; track.next < points.size() && column_of(points[track.next].time) <= column;
           ++track.next)
        add_gpu_point(track.series, points[track.next].value, read[track.position]);
    }
    for (std::size_t position = 0; position < gpus_.size(); ++position) {
      Gpu& one = snapshot.gpus.emplace_back(std::move(read[position]));
      one[gpu] = static_cast<double>(position);
      one[name] = gpus_[position].name;
      one[mem_scope] = gpus_[position].mem_scope;
      tenants_to_processes(one);
      was_shared_ = was_shared_ || one.processes.items.size() > 1;
    }
    for (const auto& [lost_at, position] : lost_) {
      if (lost_at == column) snapshot.gpus[position][state] = std::string("lost");
    }
    for (; !xids_.empty() && column_of(std::get<0>(*xids_.begin())) <= column;
         xids_.erase(xids_.begin())) {
      const auto& [when, position, xid] = *xids_.begin();
      snapshot.events.push_back({time, static_cast<int>(position), xid});
    }
    return snapshot;
  }

  // Long steps pass over most scrapes. A step that began before the subject did is another's.
  void raise_peaks(const std::string& among, GpuField field, Value GpuSummary::* member,
                   Summary& summary) {
    const FieldFamily& family = family_of(field);
    const std::string highest = over_time("max", selector({family.name}, among), step_);
    const std::string expression =
        while_own(while_own(highest)) + " offset " + duration_literal(step_);
    for (const Track& track : ask(expression, extent_.end, step_)) {
      const Value most =
          family.from_base_unit(std::ranges::max(track.series.points, {}, &Point::value).value);
      Value& peak = summary.gpus[static_cast<int>(track.position)].*member;
      if (most.number() > peak.number()) peak = most;
    }
  }

  Prometheus& server_;
  const Subject& subject_;
  std::span<const UsedGpu> gpus_;
  Period extent_;
  std::map<GpuAddress, std::size_t> positions_;
  std::vector<std::string> batches_;
  std::string own_;
  double step_ = 1;
  std::size_t last_ = 0;
  std::vector<Track> tracks_;
  std::map<int, double> stalled_;  ///< When each position first was.
  bool was_shared_ = false;
  std::set<std::tuple<double, std::size_t, std::uint64_t>> xids_;
  std::set<std::pair<std::size_t, std::size_t>> lost_;  ///< Columns, and positions.
};

}  // namespace

Summary summarize_time_series(Prometheus& server, const Subject& subject,
                              std::span<const UsedGpu> gpus, const Period& extent) {
  return JobTimeSeries(server, subject, gpus, extent).summarize();
}

}  // namespace gwatt::app

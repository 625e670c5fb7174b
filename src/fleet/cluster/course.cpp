#include "fleet/cluster/course.hpp"

#include <algorithm>

#include "analysis/summarizer.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::fleet {
namespace {

using enum GpuField;

// Far below the 11,000 points a series that a server gives.
constexpr double most_points = 1000, most_points_of_all_gpus = 100'000, shortest_step = 0.2;
// A fault that ends a job may be noticed only after it.
constexpr double aftermath = 60;

constexpr std::array charted{gpu_util,    enc_util,  dec_util,     tensor_activity,
                             mem_used,    mem_total, temp,         power,
                             power_limit, gpu_clock, gpu_clock_max};

std::optional<GpuField> field_of(const Series& series) {
  const auto* const found =
      std::ranges::find(charted, series.label(label::name),
                        [](GpuField field) -> const std::string& { return family_of(field).name; });
  return found != charted.end() ? std::optional(*found) : std::nullopt;
}

void add_to_tenant(const Series& series, double number, Gpu& one) {
  // An exporter in a container knows few users by name, and gives their numbers.
  const std::string& told = series.label(label::user);
  const Value user = unless_empty((text::parse_integer<std::uint32_t>(told) ? "uid " : "") + told);
  const Value job = unless_empty(series.label(label::slurm_job) + series.label(label::pod));
  std::vector<Process>& tenants = one.processes.items;
  auto tenant = std::ranges::find_if(tenants, [&](const Process& other) {
    return other[ProcessField::user] == user && other[ProcessField::job] == job;
  });
  if (tenant == tenants.end()) tenant = tenants.emplace(tenant);
  one.processes.missing.reset();
  (*tenant)[ProcessField::user] = user;
  (*tenant)[ProcessField::job] = job;
  // Findings tell a process by its command, which no exporter gives.
  if (const std::string& pod = series.label(label::pod); !pod.empty()) {
    const std::string& name_space = series.label(label::pod_namespace);
    (*tenant)[ProcessField::command] = "pod " + name_space + (name_space.empty() ? "" : "/") + pod;
  }
  (*tenant)[ProcessField::gpu_instance] = unless_empty(series.label("gpu_instance"));
  const FieldFamily& cpu = family_of(ProcessField::cpu_util);
  if (series.label(label::name) == cpu.name)
    (*tenant)[ProcessField::cpu_util] = cpu.from_base_unit(number);
}

class Course {
 public:
  Course(Prometheus& server, const Subject& subject, std::span<const UsedGpu> gpus,
         const analysis::Period& extent)
      : server_(server), subject_(subject), gpus_(gpus), extent_(extent) {
    std::set<Address> addresses;
    for (std::size_t position = 0; position < gpus.size(); ++position) {
      for (const Stay& stay : gpus[position].stays) {
        for (const Address& address : stay.all_addresses) positions_.emplace(address, position);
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

  analysis::Summary summarize() {
    for (const std::string& among : batches_) {
      find_readings(among);
      find_faults(among);
    }
    analysis::Summarizer summarizer;
    for (std::size_t column = 0; column <= last_; ++column) summarizer.add(snapshot_at(column));
    analysis::Summary summary = summarizer.finish().value_or(analysis::Summary());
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
      raise_peaks(among, mem_used, &analysis::GpuSummary::peak_mem_used, summary);
      raise_peaks(among, power, &analysis::GpuSummary::peak_power, summary);
      raise_peaks(among, temp, &analysis::GpuSummary::peak_temp, summary);
    }
    return summary;
  }

 private:
  struct Track {
    Series series;
    std::size_t position = 0;
    std::optional<GpuField> field;
    std::size_t next = 0;  ///< The first point that has not been used.
  };

  [[nodiscard]] std::size_t column_of(double time) const {
    return static_cast<std::size_t>(
        std::clamp(std::round((time - extent_.begin) / step_), 0.0, static_cast<double>(last_)));
  }

  std::vector<Track> ask(const std::string& expression, double end, double step) {
    std::vector<Track> tracks;
    for (Series& series : server_.query_range(expression, extent_.begin, end, step)) {
      const auto position = positions_.find(address_of(series).value_or(Address{"", -1, ""}));
      if (position == positions_.end()) continue;
      const std::optional<GpuField> field = field_of(series);
      tracks.push_back({std::move(series), position->second, field});
    }
    return tracks;
  }

  // The join keeps only scrapes in which the subject was on that GPU.
  [[nodiscard]] std::string while_own(const std::string& expression) const {
    return expression + " and on(instance,gpu,uuid) " + own_;
  }

  void add_tracks(const std::string& expression) {
    std::ranges::move(ask(while_own(expression), extent_.end, step_), back_inserter(tracks_));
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
    return std::ranges::any_of(gpus_[position].stays, [&](const Stay& stay) {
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
    for (const UsedGpu& used : gpus_) {
      Gpu& one = snapshot.gpus.emplace_back();
      one[gpu] = static_cast<double>(snapshot.gpus.size() - 1);
      one[name] = used.name;
      one[mem_scope] = used.mem_scope;
    }
    for (Track& track : tracks_) {
      const std::vector<Point>& points = track.series.points;
      for (; track.next < points.size() && column_of(points[track.next].time) <= column;
           ++track.next) {
        add_point(track, points[track.next].value, snapshot.gpus[track.position]);
      }
    }
    for (const Gpu& one : snapshot.gpus)
      was_shared_ = was_shared_ || one.processes.items.size() > 1;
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

  static void add_point(const Track& track, double number, Gpu& one) {
    if (track.field) {
      one[*track.field] = family_of(*track.field).from_base_unit(number);
    } else if (const std::string& cause = track.series.label("cause"); !cause.empty()) {
      one[throttle] = static_cast<double>(throttle_mask(one[throttle]) |
                                          (number != 0 ? throttle_bit(cause) : 0));
    } else {
      add_to_tenant(track.series, number, one);
    }
  }

  // Long steps pass over most scrapes. A step that began before the subject did is another's.
  void raise_peaks(const std::string& among, GpuField field, Value analysis::GpuSummary::* member,
                   analysis::Summary& summary) {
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
  analysis::Period extent_;
  std::map<Address, std::size_t> positions_;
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

analysis::Summary summarize_course(Prometheus& server, const Subject& subject,
                                   std::span<const UsedGpu> gpus, const analysis::Period& extent) {
  return Course(server, subject, gpus, extent).summarize();
}

}  // namespace gwatt::fleet

#include "features/cluster/usage/usage_intervals.hpp"

#include "features/cluster/prometheus/promql.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// An exporter that restarts is usually back and scraped within this many seconds.
constexpr double restart_margin = 600;

struct ExporterInfo {
  std::string hostname;
  bool is_simulated = false;
  double sample_interval = 1, last_sample = 0;
};

void apply_series(const PromSeries& series, ExporterInfo& exporter) {
  const std::string& name = series.label(label::name);
  const double number = series.points.back().value;
  if (name == series::host_info) exporter.hostname = series.label(label::hostname);
  if (name == series::simulated) exporter.is_simulated = exporter.is_simulated || number != 0;
  if (name == series::sample_interval) exporter.sample_interval = number;
  if (name == series::sample_time) exporter.last_sample = std::max(exporter.last_sample, number);
}

void apply_series(const PromSeries& series, UsedGpu& gpu) {
  fill_if_absent(gpu.name, unless_empty(series.label("name")));
  fill_if_absent(gpu.power_scope, unless_empty(series.label("power_scope")));
  fill_if_absent(gpu.mem_scope, unless_empty(series.label("mem_scope")));
  const std::optional<double> since = text::parse_number(series.label(label::since));
  if (!since) return;
  auto start = std::ranges::lower_bound(gpu.starts, *since, {}, &ExporterStart::time);
  if (start == gpu.starts.end() || start->time != *since)
    start = gpu.starts.insert(start, {*since, {}});
  if (series.label(label::name) == series::energy_at_start)
    start->energy = series.points.back().value;
}

// Exporters that run at the same time are of different machines, whatever those are called.
bool is_continued_by(const UsedGpu& earlier, const UsedGpu& later) {
  if (earlier.starts.empty() || later.starts.empty()) return false;
  const double start = later.starts.front().time;
  return earlier.starts.back().time == start || earlier.last_sample < start;
}

std::vector<UsedGpu> joined_across_addresses(std::vector<UsedGpu> parts) {
  std::ranges::sort(parts, {}, [](const UsedGpu& gpu) {
    return std::tuple(gpu.host, gpu.index, gpu.intervals.front().since);
  });
  std::vector<UsedGpu> gpus;
  for (UsedGpu& part : parts) {
    UsedGpu* const last = gpus.empty() ? nullptr : &gpus.back();
    if (last == nullptr || last->host != part.host || last->index != part.index ||
        last->uuid != part.uuid || !is_continued_by(*last, part)) {
      gpus.push_back(std::move(part));
      continue;
    }
    append_all(last->intervals, std::move(part.intervals));
    if (last->starts.back().time == part.starts.front().time) last->starts.pop_back();
    append_all(last->starts, part.starts);
    last->last_sample = part.last_sample;
  }
  return gpus;
}

void disambiguate_host_names(std::vector<UsedGpu>& gpus) {
  std::map<std::pair<std::string, int>, std::string> instances;
  std::set<std::string> shared_names;
  for (const UsedGpu& gpu : gpus) {
    const std::string& own = gpu.intervals.front().address.instance;
    if (instances.try_emplace({gpu.host, gpu.index}, own).first->second != own) {
      shared_names.insert(gpu.host);
    }
  }
  for (UsedGpu& gpu : gpus) {
    if (shared_names.contains(gpu.host)) gpu.host = gpu.intervals.back().address.instance;
  }
  // The length is compared first, so that node9 comes before node10.
  std::ranges::sort(gpus, {}, [](const UsedGpu& gpu) {
    return std::tuple(gpu.host.size(), gpu.host, gpu.index);
  });
}

}  // namespace

std::vector<UsedGpu> find_used_gpus(Prometheus& server, const ReportSubject& subject,
                                    std::vector<UsageInterval> intervals) {
  std::map<GpuAddress, UsedGpu> by_address;
  std::set<GpuAddress> addresses;
  Period extent{intervals.front().period.begin, 0};
  for (UsageInterval& interval : intervals) {
    extent.end = std::max(extent.end, interval.period.end);
    addresses.insert(interval.address);
    by_address[interval.address].intervals.push_back(std::move(interval));
  }
  const double time = std::min(extent.end + restart_margin, subject.window.end);
  std::map<std::string, ExporterInfo> exporters;
  for (const std::string& instance_matcher : instance_matchers(addresses)) {
    const std::string families = selector(
        {series::host_info, series::simulated, series::sample_interval, series::sample_time,
         series::gpu_info, series::counted_energy, series::energy_at_start},
        server.matching(instance_matcher));
    for (const PromSeries& series :
         server.query(over_time("last", families, time - extent.begin + restart_margin), time)) {
      const std::optional<GpuAddress> address = address_of(series);
      if (!address) {
        apply_series(series, exporters[series.label(label::instance)]);
      } else if (const auto gpu = by_address.find(*address); gpu != by_address.end()) {
        apply_series(series, gpu->second);
      }
    }
  }
  std::vector<UsedGpu> parts;
  for (auto& [address, gpu] : by_address) {
    const ExporterInfo& exporter = exporters[address.instance];
    gpu.host = exporter.hostname.empty() ? address.instance : exporter.hostname;
    gpu.index = address.gpu;
    gpu.uuid = unless_empty(address.uuid);
    gpu.is_simulated = exporter.is_simulated;
    gpu.sample_interval = exporter.sample_interval;
    gpu.last_sample = exporter.last_sample;
    parts.push_back(std::move(gpu));
  }
  std::vector<UsedGpu> gpus = joined_across_addresses(std::move(parts));
  disambiguate_host_names(gpus);
  for (UsedGpu& gpu : gpus) {
    for (UsageInterval& interval : std::exchange(gpu.intervals, {}))
      (interval.allocation ? gpu.allocations : gpu.intervals).push_back(std::move(interval));
  }
  return gpus;
}

}  // namespace gwatt::app

#include "features/cluster/usage/used_gpus.hpp"

#include <algorithm>

#include "features/cluster/prometheus/promql.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// An exporter that restarts is back, and scraped, within this time as a rule.
constexpr double margin = 600;

struct Target {
  std::string hostname;
  bool is_simulated = false;
  double interval = 1, last_sample = 0;
};

void describe(const Series& series, Target& target) {
  const std::string& name = series.label(label::name);
  const double number = series.points.back().value;
  if (name == series::host_info) target.hostname = series.label(label::hostname);
  if (name == series::simulated) target.is_simulated = target.is_simulated || number != 0;
  if (name == series::sample_interval) target.interval = number;
  if (name == series::sample_time) target.last_sample = std::max(target.last_sample, number);
}

void describe(const Series& series, UsedGpu& gpu) {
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
bool goes_on_in(const UsedGpu& earlier, const UsedGpu& later) {
  if (earlier.starts.empty() || later.starts.empty()) return false;
  const double start = later.starts.front().time;
  return earlier.starts.back().time == start || earlier.last_sample < start;
}

std::vector<UsedGpu> joined_across_addresses(std::vector<UsedGpu> parts) {
  std::ranges::sort(parts, {}, [](const UsedGpu& gpu) {
    return std::tuple(gpu.host, gpu.index, gpu.stays.front().since);
  });
  std::vector<UsedGpu> gpus;
  for (UsedGpu& part : parts) {
    UsedGpu* const last = gpus.empty() ? nullptr : &gpus.back();
    if (last == nullptr || last->host != part.host || last->index != part.index ||
        last->uuid != part.uuid || !goes_on_in(*last, part)) {
      gpus.push_back(std::move(part));
      continue;
    }
    append_all(last->stays, std::move(part.stays));
    if (last->starts.back().time == part.starts.front().time) last->starts.pop_back();
    append_all(last->starts, part.starts);
    last->last_sample = part.last_sample;
  }
  return gpus;
}

void name_namesakes_by_instance(std::vector<UsedGpu>& gpus) {
  std::map<std::pair<std::string, int>, std::string> instances;
  std::set<std::string> shared_names;
  for (const UsedGpu& gpu : gpus) {
    const std::string& own = gpu.stays.front().address.instance;
    if (instances.try_emplace({gpu.host, gpu.index}, own).first->second != own) {
      shared_names.insert(gpu.host);
    }
  }
  for (UsedGpu& gpu : gpus) {
    if (shared_names.contains(gpu.host)) gpu.host = gpu.stays.back().address.instance;
  }
  // So that node9 comes before node10.
  std::ranges::sort(gpus, {}, [](const UsedGpu& gpu) {
    return std::tuple(gpu.host.size(), gpu.host, gpu.index);
  });
}

}  // namespace

std::vector<UsedGpu> gather_gpus(Prometheus& server, const Subject& subject,
                                 std::vector<UsageInterval> stays) {
  std::map<GpuAddress, UsedGpu> by_address;
  std::set<GpuAddress> addresses;
  Period extent{stays.front().period.begin, 0};
  for (UsageInterval& stay : stays) {
    extent.end = std::max(extent.end, stay.period.end);
    addresses.insert(stay.address);
    UsedGpu& gpu = by_address[stay.address];
    gpu.stays.push_back(std::move(stay));
  }
  const double time = std::min(extent.end + margin, subject.window.end);
  std::map<std::string, Target> targets;
  for (const std::string& among : among_instances(addresses)) {
    const std::string families = selector(
        {series::host_info, series::simulated, series::sample_interval, series::sample_time,
         series::gpu_info, series::counted_energy, series::energy_at_start},
        among);
    for (const Series& series :
         server.query(over_time("last", families, time - extent.begin + margin), time)) {
      const std::optional<GpuAddress> address = address_of(series);
      if (!address) {
        describe(series, targets[series.label(label::instance)]);
      } else if (const auto gpu = by_address.find(*address); gpu != by_address.end()) {
        describe(series, gpu->second);
      }
    }
  }
  std::vector<UsedGpu> parts;
  for (auto& [address, gpu] : by_address) {
    const Target& target = targets[address.instance];
    gpu.host = target.hostname.empty() ? address.instance : target.hostname;
    gpu.index = address.gpu;
    gpu.uuid = unless_empty(address.uuid);
    gpu.is_simulated = target.is_simulated;
    gpu.interval = target.interval;
    gpu.last_sample = target.last_sample;
    parts.push_back(std::move(gpu));
  }
  std::vector<UsedGpu> gpus = joined_across_addresses(std::move(parts));
  name_namesakes_by_instance(gpus);
  return gpus;
}

Period extent_of(const std::vector<UsedGpu>& gpus) {
  Period extent{HUGE_VAL, 0};
  for (const UsedGpu& gpu : gpus) {
    for (const UsageInterval& stay : gpu.stays) {
      extent = {std::min(extent.begin, stay.period.begin), std::max(extent.end, stay.period.end)};
    }
  }
  return extent;
}

}  // namespace gwatt::app

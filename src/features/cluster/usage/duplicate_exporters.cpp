#include "features/cluster/usage/duplicate_exporters.hpp"

#include <map>
#include <set>

namespace gwatt::app {
namespace {

// An exporter that replaces another may start a moment before that one ends.
constexpr double max_handover_seconds = 2;

struct WatchingExporter {
  std::vector<Period> runs;  ///< These are read only for an exporter whose GPUs another has too.
  std::set<double> starts;
  std::string hostname;
  bool is_simulated = false;
  std::set<std::string> uuids;

  // Simulated hosts all have the same UUIDs.
  [[nodiscard]] std::vector<std::string> gpus() const {
    return mapped(uuids,
                  [&](const std::string& uuid) { return is_simulated ? hostname + uuid : uuid; });
  }
};

double length_of(const std::vector<Period>& periods) {
  double seconds = 0;
  for (const Period& period : periods) seconds += period.end - period.begin;
  return seconds;
}

// REQUIRES: the periods of each list are in order, and apart.
std::vector<Period> without(const std::vector<Period>& periods, const std::vector<Period>& others) {
  std::vector<Period> left;
  for (Period rest : periods) {
    for (const Period& other : others) {
      if (other.end <= rest.begin || other.begin >= rest.end) continue;
      if (other.begin > rest.begin) left.push_back({rest.begin, other.begin});
      rest.begin = other.end;
    }
    if (rest.end > rest.begin) left.push_back(rest);
  }
  return left;
}

using Exporters = std::map<std::string, WatchingExporter>;

// Returns the exporters that have a GPU in common with another.
Exporters exporters_sharing_gpus(Prometheus& server, const Period& window,
                                 const std::string& matchers) {
  Exporters exporters;
  const std::string last =
      selector({series::gpu_info, series::host_info, series::simulated}, matchers);
  for (const PromSeries& one :
       server.query(over_time("last", last, window.end - window.begin), window.end)) {
    WatchingExporter& exporter = exporters[one.label(label::instance)];
    const std::string& name = one.label(label::name);
    if (name == series::gpu_info && !one.label(label::uuid).empty())
      exporter.uuids.insert(one.label(label::uuid));
    if (name == series::host_info) exporter.hostname = one.label(label::hostname);
    if (name == series::simulated) exporter.is_simulated = one.points.back().value != 0;
  }
  std::map<std::string, int> watchers;
  for (const auto& [instance, exporter] : exporters) {
    for (const std::string& gpu : exporter.gpus()) ++watchers[gpu];
  }
  std::erase_if(exporters, [&](const auto& entry) {
    return std::ranges::none_of(entry.second.gpus(),
                                [&](const std::string& gpu) { return watchers[gpu] > 1; });
  });
  return exporters;
}

// Each step gives an exporter's last start and its last sample. A restart within one step is no
// gap.
void read_runs(Prometheus& server, const Period& window, const std::string& matchers,
               Exporters& exporters) {
  constexpr double steps = 500;
  const double step = std::ceil((window.end - window.begin) / steps * 1000) / 1000;
  std::map<std::string, std::map<double, Period>> by_step;
  const std::string query =
      over_time("last", selector({series::start_time, series::sample_time}, matchers), step);
  for (const PromSeries& one :
       server.query_range(query, window.end - (steps - 1) * step, window.end, step)) {
    for (const PromPoint& point : one.points) {
      Period& seen = by_step[one.label(label::instance)][point.time];
      (one.label(label::name) == series::start_time ? seen.begin : seen.end) = point.value;
    }
  }
  for (auto& [instance, exporter] : exporters) {
    for (const auto& [time, seen] : by_step[instance]) {
      if (seen.begin == 0 || seen.end == 0) continue;
      exporter.starts.insert(seen.begin);
      std::vector<Period>& runs = exporter.runs;
      if (runs.empty() || seen.begin > runs.back().end + step)
        runs.push_back({std::max(seen.begin, window.begin), 0});
      runs.back().end = std::max(seen.end, runs.back().begin);
    }
  }
}

bool duplicates(const WatchingExporter& one, const WatchingExporter& other) {
  const bool is_same_process =
      std::ranges::any_of(one.starts, [&](double start) { return other.starts.contains(start); });
  return !is_same_process &&
         length_of(one.runs) - length_of(without(one.runs, other.runs)) > max_handover_seconds;
}

}  // namespace

std::vector<DuplicateExporter> find_duplicate_exporters(Prometheus& server, const Period& window,
                                                        const std::string& matchers) {
  constexpr std::size_t max_instances_per_query = 100;
  Exporters exporters = exporters_sharing_gpus(server, window, server.matching(matchers));
  for (const auto& batch :
       batches_of(mapped(exporters, &Exporters::value_type::first), max_instances_per_query))
    read_runs(server, window, server.matching(label_in(label::instance, batch)), exporters);
  auto longest_first = mapped(exporters, [](const auto& entry) { return &entry; });
  std::ranges::sort(longest_first, {}, [](const auto* entry) {
    return std::pair(-length_of(entry->second.runs), std::string_view(entry->first));
  });
  std::map<std::string, std::vector<const WatchingExporter*>> by_gpu;
  std::vector<DuplicateExporter> found;
  for (const auto* const entry : longest_first) {
    const WatchingExporter& own = entry->second;
    const std::vector<std::string> gpus = own.gpus();
    const auto is_duplicated = [&](const std::string& gpu) {
      return std::ranges::any_of(
          by_gpu[gpu], [&](const WatchingExporter* other) { return duplicates(own, *other); });
    };
    if (!std::ranges::all_of(gpus, is_duplicated)) {
      for (const std::string& gpu : gpus) by_gpu[gpu].push_back(&own);
      continue;
    }
    std::vector<Period> alone = own.runs;
    for (const WatchingExporter* const other : by_gpu[gpus.front()])
      alone = without(alone, other->runs);
    std::erase_if(alone, [](const Period& period) {
      return period.end - period.begin <= max_handover_seconds;
    });
    found.push_back({entry->first, std::move(alone)});
  }
  return found;
}

std::string without_duplicates(const std::vector<DuplicateExporter>& duplicates) {
  if (duplicates.empty()) return "";
  return label_in(label::instance, mapped(duplicates, &DuplicateExporter::instance))
      .replace(label::instance.size(), 1, "!");
}

}  // namespace gwatt::app

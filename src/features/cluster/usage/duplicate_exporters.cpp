#include "features/cluster/usage/duplicate_exporters.hpp"

#include <map>
#include <set>

namespace gwatt::app {
namespace {

// An exporter that replaces another may start a moment before that one ends.
constexpr double max_handover_seconds = 2;

struct WatchedPeriod {
  Period period{HUGE_VAL, 0};
  std::set<double> starts;
  std::string hostname;
  bool is_simulated = false;
  std::set<std::string> uuids;
};

std::map<std::string, WatchedPeriod> exporters_in(Prometheus& server, const Period& window,
                                                  const std::string& matchers) {
  const double seconds = window.end - window.begin;
  std::map<std::string, WatchedPeriod> exporters;
  const std::string last = selector({series::gpu_info, series::host_info, series::simulated,
                                     series::sample_time, series::start_time},
                                    matchers);
  for (const PromSeries& one : server.query(over_time("last", last, seconds), window.end)) {
    WatchedPeriod& exporter = exporters[one.label(label::instance)];
    const std::string& name = one.label(label::name);
    const double number = one.points.back().value;
    if (name == series::gpu_info && !one.label(label::uuid).empty())
      exporter.uuids.insert(one.label(label::uuid));
    if (name == series::host_info) exporter.hostname = one.label(label::hostname);
    if (name == series::simulated) exporter.is_simulated = number != 0;
    if (name == series::sample_time) exporter.period.end = std::max(exporter.period.end, number);
    if (name == series::start_time) exporter.starts.insert(number);
  }
  for (const PromSeries& one : server.query(
           over_time("min", selector({series::start_time}, matchers), seconds), window.end)) {
    WatchedPeriod& exporter = exporters[one.label(label::instance)];
    exporter.starts.insert(one.points.back().value);
    exporter.period.begin =
        std::min(exporter.period.begin, std::max(one.points.back().value, window.begin));
  }
  return exporters;
}

bool duplicates(const WatchedPeriod& one, const WatchedPeriod& other) {
  const bool is_same_process =
      std::ranges::any_of(one.starts, [&](double start) { return other.starts.contains(start); });
  return !is_same_process && std::min(one.period.end, other.period.end) -
                                     std::max(one.period.begin, other.period.begin) >
                                 max_handover_seconds;
}

}  // namespace

std::vector<DuplicateExporter> find_duplicate_exporters(Prometheus& server, const Period& window,
                                                        const std::string& matchers) {
  const std::map<std::string, WatchedPeriod> exporters =
      exporters_in(server, window, server.matching(matchers));
  auto longest_first = mapped(exporters, [](const auto& entry) { return &entry; });
  std::ranges::sort(longest_first, {}, [](const auto* entry) {
    return std::pair(entry->second.period.begin - entry->second.period.end,
                     std::string_view(entry->first));
  });
  // Simulated hosts all have the same UUIDs.
  std::map<std::string, std::vector<const WatchedPeriod*>> by_gpu;
  std::vector<DuplicateExporter> found;
  for (const auto* const entry : longest_first) {
    const WatchedPeriod& own = entry->second;
    const auto keys = mapped(own.uuids, [&](const std::string& uuid) {
      return own.is_simulated ? own.hostname + uuid : uuid;
    });
    Period covered{HUGE_VAL, 0};
    const bool has_no_own_gpu =
        !keys.empty() && std::ranges::all_of(keys, [&](const std::string& key) {
          const auto other = std::ranges::find_if(
              by_gpu[key], [&](const WatchedPeriod* one) { return duplicates(own, *one); });
          if (other != by_gpu[key].end()) covered = (*other)->period;
          return other != by_gpu[key].end();
        });
    if (!has_no_own_gpu) {
      for (const std::string& key : keys) by_gpu[key].push_back(&own);
      continue;
    }
    DuplicateExporter& duplicate = found.emplace_back(DuplicateExporter{entry->first, {}});
    if (own.period.begin < covered.begin - max_handover_seconds)
      duplicate.alone.push_back({own.period.begin, covered.begin});
    if (own.period.end > covered.end + max_handover_seconds)
      duplicate.alone.push_back({covered.end, window.end});
  }
  return found;
}

}  // namespace gwatt::app

#include "features/cluster/usage/usage_intervals.hpp"

#include "features/cluster/prometheus/promql.hpp"
#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// A counter that began less than this before the window may well have its first scrape within it.
constexpr double max_unscraped_seconds = 300;

struct UsageCounterKey {
  int gpu = 0;
  std::string uuid, user, job, pod_namespace, since;

  auto operator<=>(const UsageCounterKey&) const = default;
};

UsageCounterKey key_of(const PromSeries& series, const GpuAddress& address) {
  return {address.gpu,
          address.uuid,
          series.label(label::user),
          series.label(label::slurm_job),
          series.label(label::pod_namespace),
          series.label(label::since)};
}

struct ScrapedCounters {
  UsageCounters usage;
  GpuAddress newest;
  std::set<GpuAddress> addresses;
};

// If two scrapers have one exporter's series, the copy that has counted more wins.
std::map<UsageCounterKey, ScrapedCounters> counters_at(Prometheus& server,
                                                       const ReportSubject& subject, double time,
                                                       double range) {
  const std::vector<std::string> names = mapped(usage_families, [&](const UsageFamily& family) {
    return subject.group_key.series_name(family.suffix);
  });
  std::map<decltype(PromSeries::labels), UsageCounters> by_labels;
  for (PromSeries& series : server.query(
           over_time("last", selector(names, server.matching(subject.matchers)), range), time)) {
    const auto name = std::ranges::find(names, series.label(label::name));
    if (name == names.end()) continue;
    series.labels.erase(std::string(label::name));
    const auto position = static_cast<std::size_t>(name - names.begin());
    by_labels[series.labels].*usage_families.at(position).number =
        std::max(series.points.back().value, 0.0);
  }
  std::map<UsageCounterKey, ScrapedCounters> found;
  const auto progress = [](const UsageCounters& usage) {
    return std::pair(usage.held, usage.active == 0.0);
  };
  for (const auto& [labels, usage] : by_labels) {
    const PromSeries series{labels, {}};
    const std::optional<GpuAddress> address = address_of(series);
    if (!address || !usage.held) continue;
    ScrapedCounters& counters = found[key_of(series, *address)];
    counters.addresses.insert(*address);
    if (progress(usage) <= progress(counters.usage)) continue;
    counters.usage = usage;
    counters.newest = *address;
  }
  return found;
}

std::set<UsageCounterKey> running_at_the_end(Prometheus& server, const ReportSubject& subject) {
  const std::string active = subject.group_key.series_name("active");
  std::set<UsageCounterKey> running;
  for (const PromSeries& series : server.query(
           selector({active}, server.matching(subject.matchers)) + " == 1", subject.window.end)) {
    if (const std::optional<GpuAddress> address = address_of(series))
      running.insert(key_of(series, *address));
  }
  return running;
}

// Use that was active at the last scrape before the window is assumed to last until its start.
void cut_off_before(double begin, const UsageCounters& before, UsageInterval& interval) {
  const double held_growth =
      std::max(interval.used.held.value_or(0) - before.held.value_or(0), 1e-3);
  const double seconds_before_window =
      before.active == 1.0 ? begin - before.last_seen.value_or(begin) : 0;
  const double share_inside = std::clamp(
      std::min(interval.period.end - begin, held_growth - seconds_before_window) / held_growth,
      1e-9, 1.0);
  for (const UsageFamily& family : usage_families) {
    std::optional<double>& number = interval.used.*family.number;
    if (!number || family.type != "counter") continue;
    number = std::max(*number - (before.*family.number).value_or(0), 0.0) * share_inside;
  }
  if (interval.used.unseen)
    *interval.used.unseen -= std::min(before.unseen.value_or(0), *interval.used.unseen);
  interval.period.begin = begin;
  interval.error_joules = interval.joules() * std::min(1 / share_inside - 1, 1.0);
}

// Without a scrape from before the window, only the time that cannot lie before it counts.
void cut_off_unscraped(double begin, UsageInterval& interval) {
  const double held = interval.used.held.value_or(0);
  const double inside = std::max(held - (begin - interval.since), 0.0);
  for (const UsageFamily& family : usage_families) {
    std::optional<double>& number = interval.used.*family.number;
    if (number && family.type == "counter") *number *= inside / std::max(held, 1e-3);
  }
  interval.period.begin = begin;
  interval.error_joules = interval.joules();
  interval.has_gap = interval.lacks_use = true;
}

}  // namespace

std::optional<GpuAddress> address_of(const PromSeries& series) {
  const auto index = text::parse_integer<std::uint16_t>(series.label(label::gpu));
  if (!index) return std::nullopt;
  return GpuAddress{series.label(label::instance), *index, series.label(label::uuid)};
}

std::vector<UsageInterval> find_usage_intervals(Prometheus& server, const ReportSubject& subject) {
  const auto [begin, end] = subject.window;
  std::optional<std::map<UsageCounterKey, ScrapedCounters>> before;
  std::optional<std::set<UsageCounterKey>> running;
  std::vector<UsageInterval> intervals;
  std::set<std::string> namespaces;
  for (const auto& [key, counters] : counters_at(server, subject, end, end - begin)) {
    const UsageCounters& usage = counters.usage;
    const std::optional<double> since = text::parse_number(key.since);
    if (!since || usage.last_seen <= begin) continue;
    if (!key.pod_namespace.empty()) namespaces.insert(key.pod_namespace);
    const Period period{*since, std::max(usage.last_seen.value_or(0), *since)};
    UsageInterval& interval = intervals.emplace_back(
        UsageInterval{counters.newest, counters.addresses, key.user, *since, period, usage});
    if (usage.active == 1.0 && !running) running = running_at_the_end(server, subject);
    interval.is_running = running && running->contains(key);
    if (*since >= begin) continue;
    if (!before) before = counters_at(server, subject, begin, lookback_seconds);
    if (before->contains(key) || begin - *since < max_unscraped_seconds) {
      cut_off_before(begin, (*before)[key].usage, interval);
    } else {
      cut_off_unscraped(begin, interval);
    }
  }
  if (namespaces.size() > 1) {
    throw Error(Failure::usage,
                "several namespaces have a " + subject.name +
                    ". Give --pod NAMESPACE/NAME, with one of these:",
                {namespaces.begin(), namespaces.end()});
  }
  std::ranges::sort(intervals, {}, &UsageInterval::since);
  return intervals;
}

std::vector<std::string> instance_matchers(const std::set<GpuAddress>& addresses) {
  constexpr std::size_t max_matcher_size =
      2500;  // VictoriaMetrics takes 16 KiB, and a query repeats it.
  std::vector<std::vector<std::string>> batches;
  std::size_t size = max_matcher_size;
  for (const GpuAddress& address : addresses) {
    if (!batches.empty() && batches.back().back() == address.instance) continue;
    if (size >= max_matcher_size) {
      batches.emplace_back();
      size = 0;
    }
    batches.back().push_back(address.instance);
    size += address.instance.size() + 1;
  }
  return mapped(batches, [](const auto& batch) { return label_in(label::instance, batch); });
}

}  // namespace gwatt::app

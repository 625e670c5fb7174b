#include "features/cluster/usage/usage_intervals.hpp"

#include <algorithm>
#include <set>

#include "features/cluster/prometheus/promql.hpp"
#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

struct Key {
  int gpu = 0;
  std::string uuid, user, name_space, since;

  auto operator<=>(const Key&) const = default;
};

Key key_of(const Series& series, const GpuAddress& address) {
  return {address.gpu, address.uuid, series.label(label::user), series.label(label::pod_namespace),
          series.label(label::since)};
}

struct Counters {
  Usage usage;
  GpuAddress newest;
  std::set<GpuAddress> addresses;
};

// Two scrapers may have one exporter's series. The one that has seen more is right.
std::map<Key, Counters> counters_at(Prometheus& server, const Subject& subject, double time,
                                    double range) {
  std::vector<std::string> names;
  names.reserve(usage_families.size());
  for (const UsageFamily& family : usage_families) {
    names.push_back(std::string(subject.group_key.prefix).append(family.suffix));
  }
  std::map<decltype(Series::labels), Usage> by_labels;
  for (Series& series :
       server.query(over_time("last", selector(names, subject.matchers), range), time)) {
    const auto name = std::ranges::find(names, series.label(label::name));
    if (name == names.end()) continue;
    series.labels.erase(std::string(label::name));
    const auto position = static_cast<std::size_t>(name - names.begin());
    by_labels[series.labels].*usage_families.at(position).number =
        std::max(series.points.back().value, 0.0);
  }
  std::map<Key, Counters> found;
  const auto progress = [](const Usage& usage) {
    return std::pair(usage.held, usage.active == 0.0);
  };
  for (const auto& [labels, usage] : by_labels) {
    const Series series{labels, {}};
    const std::optional<GpuAddress> address = address_of(series);
    if (!address || !usage.held) continue;
    Counters& counters = found[key_of(series, *address)];
    counters.addresses.insert(*address);
    if (progress(usage) <= progress(counters.usage)) continue;
    counters.usage = usage;
    counters.newest = *address;
  }
  return found;
}

std::set<Key> running_at_the_end(Prometheus& server, const Subject& subject) {
  const std::string active = std::string(subject.group_key.prefix) + "active";
  std::set<Key> running;
  for (const Series& series :
       server.query(selector({active}, subject.matchers) + " == 1", subject.window.end)) {
    if (const std::optional<GpuAddress> address = address_of(series))
      running.insert(key_of(series, *address));
  }
  return running;
}

// What was running at the last scrape before the window is taken to have run up to its start.
void cut_off_before(double begin, const Usage& before, UsageInterval& stay) {
  const double grown = std::max(stay.used.held.value_or(0) - before.held.value_or(0), 1e-3);
  const double ran_on = before.active == 1.0 ? begin - before.last_seen.value_or(begin) : 0;
  const double inside =
      std::clamp(std::min(stay.period.end - begin, grown - ran_on) / grown, 1e-9, 1.0);
  for (const UsageFamily& family : usage_families) {
    std::optional<double>& number = stay.used.*family.number;
    if (!number || family.type != "counter") continue;
    number = std::max(*number - (before.*family.number).value_or(0), 0.0) * inside;
  }
  if (stay.used.unseen) *stay.used.unseen -= std::min(before.unseen.value_or(0), *stay.used.unseen);
  stay.period.begin = begin;
  stay.doubt = stay.joules() * std::min(1 / inside - 1, 1.0);
}

}  // namespace

std::optional<GpuAddress> address_of(const Series& series) {
  const auto index = text::parse_integer<std::uint16_t>(series.label(label::gpu));
  return index ? std::optional(
                     GpuAddress{series.label(label::instance), *index, series.label(label::uuid)})
               : std::nullopt;
}

std::vector<UsageInterval> find_usage_intervals(Prometheus& server, const Subject& subject) {
  const auto [begin, end] = subject.window;
  std::optional<std::map<Key, Counters>> before;
  std::optional<std::set<Key>> running;
  std::vector<UsageInterval> stays;
  std::set<std::string> namespaces;
  for (const auto& [key, counters] : counters_at(server, subject, end, end - begin)) {
    const Usage& usage = counters.usage;
    const std::optional<double> since = text::parse_number(key.since);
    if (!since || usage.last_seen <= begin) continue;
    if (!key.name_space.empty()) namespaces.insert(key.name_space);
    const Period period{*since, std::max(usage.last_seen.value_or(0), *since)};
    UsageInterval& stay = stays.emplace_back(
        UsageInterval{counters.newest, counters.addresses, key.user, *since, period, usage});
    if (usage.active == 1.0 && !running) running = running_at_the_end(server, subject);
    stay.is_running = running && running->contains(key);
    if (*since >= begin) continue;
    if (!before) before = counters_at(server, subject, begin, seconds_of_look_back);
    cut_off_before(begin, (*before)[key].usage, stay);
  }
  if (namespaces.size() > 1) {
    throw Error(Failure::usage,
                "several namespaces have a " + subject.name +
                    ". Give --pod NAMESPACE/NAME, with one of these:",
                {namespaces.begin(), namespaces.end()});
  }
  std::ranges::sort(stays, {}, [](const UsageInterval& stay) { return stay.since; });
  return stays;
}

std::vector<std::string> among_instances(const std::set<GpuAddress>& addresses) {
  constexpr std::size_t longest = 2500;  // VictoriaMetrics takes 16 KiB, and a query repeats it.
  std::vector<std::vector<std::string>> batches;
  std::size_t size = longest;
  for (const GpuAddress& address : addresses) {
    if (!batches.empty() && batches.back().back() == address.instance) continue;
    if (size >= longest) {
      batches.emplace_back();
      size = 0;
    }
    batches.back().push_back(address.instance);
    size += address.instance.size() + 1;
  }
  std::vector<std::string> matchers;
  matchers.reserve(batches.size());
  for (const auto& batch : batches) matchers.push_back(one_of(label::instance, batch));
  return matchers;
}

}  // namespace gwatt::app

#include "fleet/cluster/stays.hpp"

#include <algorithm>
#include <set>

#include "model/error.hpp"
#include "text/strings.hpp"

namespace gwatt::fleet {
namespace {

struct Key {
  Address address;
  std::string uuid, user, name_space, since;

  auto operator<=>(const Key&) const = default;
};

// Two scrapers may have one exporter's series, and no counter falls.
std::map<Key, Usage> counters_at(Prometheus& server, const Subject& subject, double time,
                                 double range) {
  std::vector<std::string> names;
  names.reserve(usage_families.size());
  for (const UsageFamily& family : usage_families) {
    names.push_back(std::string(subject.payer.prefix).append(family.suffix));
  }
  std::map<Key, Usage> found;
  for (const Series& series :
       server.query(over_time("last", selector(names, subject.matchers), range), time)) {
    const auto name = std::ranges::find(names, series.label(label::name));
    const std::optional<Address> address = address_of(series);
    if (name == names.end() || !address) continue;
    Usage& usage = found[{*address, series.label(label::uuid), series.label(label::user),
                          series.label(label::pod_namespace), series.label(label::since)}];
    std::optional<double>& number =
        usage.*usage_families.at(static_cast<std::size_t>(name - names.begin())).number;
    number = std::max(number.value_or(0), series.points.back().value);
  }
  return found;
}

// Between the last scrape before the window and its start, the stay's mean pace is assumed.
void cut_off_before(double begin, const Usage& before, Stay& stay) {
  const double known_at = std::min(before.last_seen.value_or(stay.since), begin);
  const double inside = (stay.period.end - begin) / (stay.period.end - known_at);
  for (const UsageFamily& family : usage_families) {
    std::optional<double>& number = stay.used.*family.number;
    if (!number || family.type != "counter") continue;
    number = std::max(*number - (before.*family.number).value_or(0), 0.0) * inside;
  }
  stay.period.begin = begin;
  stay.doubt = stay.joules() * std::min(1 / inside - 1, 1.0);
}

}  // namespace

std::optional<Address> address_of(const Series& series) {
  const auto index = text::parse_integer<std::uint16_t>(series.label(label::gpu));
  return index ? std::optional(Address{series.label(label::instance), *index}) : std::nullopt;
}

std::vector<Stay> find_stays(Prometheus& server, const Subject& subject) {
  const auto [begin, end] = subject.window;
  std::optional<std::map<Key, Usage>> before;
  std::vector<Stay> stays;
  std::set<std::string> namespaces;
  for (const auto& [key, usage] : counters_at(server, subject, end, end - begin)) {
    const std::optional<double> since = text::parse_number(key.since);
    if (!since || !usage.held || usage.last_seen <= begin) continue;
    if (!key.name_space.empty()) namespaces.insert(key.name_space);
    const analysis::Period period{*since, std::max(usage.last_seen.value_or(0), *since)};
    Stay& stay = stays.emplace_back(Stay{key.address, key.uuid, key.user, *since, period, usage});
    if (*since >= begin) continue;
    if (!before) before = counters_at(server, subject, begin, seconds_of_look_back);
    cut_off_before(begin, (*before)[key], stay);
  }
  if (namespaces.size() > 1) {
    throw Error(Failure::usage,
                "several namespaces have a " + subject.name +
                    ". Give --pod NAMESPACE/NAME, with one of these:",
                {namespaces.begin(), namespaces.end()});
  }
  std::ranges::sort(stays, {}, [](const Stay& stay) { return stay.since; });
  return stays;
}

std::string among_instances(const std::vector<Address>& addresses) {
  constexpr std::size_t longest = 2500;  // VictoriaMetrics takes 16 KiB, and a query repeats it.
  std::set<std::string> instances;
  for (const Address& address : addresses) instances.insert(address.instance);
  const std::string matcher = one_of(label::instance, {instances.begin(), instances.end()});
  return matcher.size() <= longest ? matcher : std::string(label::instance) + "=~\".*\"";
}

}  // namespace gwatt::fleet

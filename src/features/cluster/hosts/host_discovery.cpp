#include "features/cluster/hosts/host_discovery.hpp"

#include <algorithm>

#include "features/cluster/hosts/host_series.hpp"
#include "features/cluster/prometheus/promql.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::app {
namespace {

// Prometheus advises against scraping less often than every two minutes.
constexpr double greatest_age = 150;
constexpr double most_gpus = 1024;
// VictoriaMetrics takes a query of 16 KiB.
constexpr std::size_t instances_a_query = 50;

constexpr const char* down_targets = "(max by (instance,job) (up) == 0)";

struct Entry {
  ClusterHost host;
  std::map<std::string, double, std::less<>> numbers;
  std::optional<double> scraped_at;  ///< Absent unless its newest scrape has succeeded.
  std::set<std::string> hostnames;   ///< Those that it has now.

  [[nodiscard]] std::optional<double> number(std::string_view name) const {
    const auto found = numbers.find(name);
    return found != numbers.end() ? std::optional(found->second) : std::nullopt;
  }

  void add(const Series& one) {
    const std::string& name = one.label(label::name);
    const double value = one.points.back().value;
    double& known = numbers.try_emplace(name, value).first->second;
    known = name == series::sample_age ? std::min(known, value) : std::max(known, value);
    if (name != series::host_info) return;
    fill_if_absent(host.hostname, unless_empty(one.label(label::hostname)));
    add_series(one, host);
  }
};

std::string last_of_hosts(const std::string& matcher, double seconds) {
  using namespace series;
  return over_time("last",
                   selector({host_info, simulated, sample_time, sample_age, sample_interval,
                             gpus_expected, gpus_present, start_time},
                            matcher),
                   seconds);
}

// Of a job whose other targets are all exporters, even a target that has never answered is one.
std::string down_among_exporters() {
  const std::string exporters(series::host_info);
  return "(" + std::string(down_targets) + " and on (job) " + exporters +
         ") unless on (job) ((up == 1) unless on (instance,job) " + exporters + ")";
}

// The sample's own time is on the host's clock, so it is the last resort.
ExporterStatus contact_with(const Entry& entry, bool is_down, double now) {
  if (!entry.scraped_at) return is_down ? ExporterStatus::down : ExporterStatus::gone;
  if (entry.hostnames.size() > 1) return ExporterStatus::ambiguous;
  const auto age = entry.number(series::sample_age);
  const double sampled_at =
      age ? *entry.scraped_at - *age
          : std::min(*entry.scraped_at, entry.number(series::sample_time).value_or(now));
  const double interval = entry.number(series::sample_interval).value_or(0);
  return now - sampled_at > greatest_age + 2 * interval ? ExporterStatus::stale
                                                        : ExporterStatus::ok;
}

ClusterHost host_of(Entry& entry, const std::string& instance, ExporterStatus contact) {
  const auto count = [&](std::string_view name) {
    return static_cast<std::size_t>(std::clamp(entry.number(name).value_or(0), 0.0, most_gpus));
  };
  ClusterHost host = std::move(entry.host);
  host.instance = instance;
  host.contact = contact;
  host.simulated = count(series::simulated) > 0;
  if (const auto time = entry.number(series::sample_time))
    host.time = range_checked(*time, 0, 1e11);
  const std::size_t present = count(series::gpus_present);
  const std::size_t expected = std::max(count(series::gpus_expected), present);
  host.unseen = contact == ExporterStatus::ok ? present : expected;
  host.missing = expected - host.unseen;
  return host;
}

// Those that answer come first, so that they stand for the same exporter's other addresses.
std::vector<ClusterHost> distinct_hosts(std::map<std::string, Entry>& entries,
                                        const std::set<std::string>& down, double now,
                                        Aliases& aliases) {
  std::vector<ClusterHost> all;
  all.reserve(entries.size());
  for (auto& [instance, entry] : entries)
    all.push_back(host_of(entry, instance, contact_with(entry, down.contains(instance), now)));
  std::ranges::sort(all, {}, [&](const ClusterHost& host) {
    return std::tuple(!entries.at(host.instance).scraped_at, host.contact, host.instance);
  });
  std::vector<ClusterHost> distinct;
  std::map<std::pair<std::string, double>, std::string> by_start;
  std::map<std::string, std::string> served;
  for (ClusterHost& host : all) {
    const Entry& entry = entries.at(host.instance);
    const std::string hostname = host.hostname.text_or("");
    const std::optional<double> start = entry.number(series::start_time);
    std::string listed = host.instance;
    // An exporter's pod comes back under another address.
    if (host.contact == ExporterStatus::gone && served.contains(hostname))
      listed = served[hostname];
    else if (start && host.contact != ExporterStatus::ambiguous)
      listed = by_start.try_emplace({hostname, *start}, listed).first->second;
    for (const std::string& name : entry.hostnames) served.try_emplace(name, listed);
    if (listed == host.instance)
      distinct.push_back(std::move(host));
    else
      aliases[host.instance] = listed;
  }
  return distinct;
}

}  // namespace

// A week of samples is costly to read, so each target is looked up once.
void HostDiscovery::recall(Prometheus& server, const std::set<std::string>& silent, double time) {
  std::erase_if(long_down_, [&](const auto& entry) { return !silent.contains(entry.first); });
  std::vector<std::string> batch;
  const auto look_up = [&] {
    const std::string query = last_of_hosts(one_of(label::instance, batch), 7 * 86400);
    for (Series& one : server.query(query, time))
      long_down_[one.label(label::instance)].push_back(std::move(one));
    for (const std::string& instance : std::exchange(batch, {})) long_down_[instance];
  };
  for (const std::string& instance : silent) {
    if (!long_down_.contains(instance)) batch.push_back(instance);
    if (batch.size() == instances_a_query) look_up();
  }
  if (!batch.empty()) look_up();
}

Cluster HostDiscovery::call(Prometheus& server, Aliases& aliases) {
  std::optional<double> time;
  // The first reply that is not empty fixes the time of all that follow.
  const auto ask = [&](const std::string& query) {
    std::vector<Series> reply = server.query(query, time);
    if (!time && !reply.empty()) time = reply.front().points.back().time;
    return reply;
  };
  std::map<std::string, Entry> entries;
  for (const Series& one :
       ask("max by (instance,hostname) (timestamp(" + std::string(series::host_info) +
           ") unless on (instance,job) " + down_targets + ")")) {
    Entry& entry = entries[one.label(label::instance)];
    entry.scraped_at = one.points.back().value;
    entry.host.hostname = unless_empty(one.label(label::hostname));
    entry.hostnames.insert(one.label(label::hostname));
  }
  for (const Series& one : ask(last_of_hosts("", 15 * 60)))
    entries[one.label(label::instance)].add(one);
  std::set<std::string> down, silent;
  for (const Series& one : ask(down_targets)) {
    const std::string& instance = one.label(label::instance);
    down.insert(instance);
    if (!entries.contains(instance)) silent.insert(instance);
  }

  Cluster cluster;
  cluster.server = server.name();
  cluster.time = time.value_or(os::unix_time());
  recall(server, silent, cluster.time);
  for (const auto& [instance, last] : long_down_) {
    for (const Series& one : last) entries[instance].add(one);
  }
  if (std::ranges::any_of(silent, [&](const auto& one) { return !entries.contains(one); })) {
    for (const Series& one : ask(down_among_exporters())) entries[one.label(label::instance)];
  }
  cluster.hosts = distinct_hosts(entries, down, cluster.time, aliases);
  return cluster;
}

}  // namespace gwatt::app

#include "features/cluster/hosts/cluster_fetcher.hpp"

#include "features/cluster/hosts/host_series.hpp"
#include "features/cluster/prometheus/promql.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::app {
namespace {

// Prometheus advises against scraping less often than every two minutes.
constexpr double max_sample_age = 150;
constexpr double max_gpus = 1024;
// VictoriaMetrics limits a query to 16 KiB.
constexpr std::size_t max_instances_per_query = 50;

constexpr const char* down_targets = "(max by (instance,job) (up) == 0)";

struct DiscoveredTarget {
  ClusterHost host;
  std::map<std::string, double, std::less<>> numbers;
  std::optional<double> scraped_at;  ///< The time is absent if the newest scrape failed.
  std::set<std::string> hostnames;   ///< These are the host names that the target reports now.

  [[nodiscard]] std::optional<double> number(std::string_view name) const {
    const auto found = numbers.find(name);
    return found != numbers.end() ? std::optional(found->second) : std::nullopt;
  }

  void add(const PromSeries& one) {
    const std::string& name = one.label(label::name);
    const double value = one.points.back().value;
    double& known = numbers.try_emplace(name, value).first->second;
    known = name == series::sample_age ? std::min(known, value) : std::max(known, value);
    if (name != series::host_info) return;
    fill_if_absent(host.hostname, unless_empty(one.label(label::hostname)));
    add_series(one, host);
  }
};

std::string last_host_series_query(const std::string& matcher, double seconds) {
  using namespace series;
  return over_time("last",
                   selector({host_info, simulated, sample_time, sample_age, sample_interval,
                             gpus_expected, gpus_present, start_time},
                            matcher),
                   seconds);
}

// A target that never answered counts as an exporter if the rest of its scrape job are exporters.
std::string down_exporters_query(const std::string& matchers) {
  const std::string exporters(series::host_info);
  return "((max by (instance,job) (" + selector({"up"}, matchers) + ") == 0) and on (job) " +
         exporters + ") unless on (job) ((up == 1) unless on (instance,job) " + exporters + ")";
}

// The sample's own time is on the host's clock, so it is the last resort.
ExporterStatus exporter_status_of(const DiscoveredTarget& target, bool is_down, double now) {
  if (!target.scraped_at) return is_down ? ExporterStatus::down : ExporterStatus::gone;
  if (target.hostnames.size() > 1) return ExporterStatus::ambiguous;
  const auto age = target.number(series::sample_age);
  const double sampled_at =
      age ? *target.scraped_at - *age
          : std::min(*target.scraped_at, target.number(series::sample_time).value_or(now));
  const double interval = target.number(series::sample_interval).value_or(0);
  return now - sampled_at > max_sample_age + 2 * interval ? ExporterStatus::stale
                                                          : ExporterStatus::ok;
}

ClusterHost host_of(DiscoveredTarget& target, const std::string& instance,
                    ExporterStatus exporter_status) {
  const auto count = [&](std::string_view name) {
    return static_cast<std::size_t>(std::clamp(target.number(name).value_or(0), 0.0, max_gpus));
  };
  ClusterHost host = std::move(target.host);
  host.instance = instance;
  host.exporter_status = exporter_status;
  host.simulated = count(series::simulated) > 0;
  if (const auto time = target.number(series::sample_time))
    host.time = range_checked(*time, 0, 1e11);
  const std::size_t present = count(series::gpus_present);
  const std::size_t expected = std::max(count(series::gpus_expected), present);
  host.gpus_unseen = exporter_status == ExporterStatus::ok ? present : expected;
  host.gpus_missing = expected - host.gpus_unseen;
  return host;
}

// Targets that answer come first, so that an exporter's other addresses become their aliases.
std::vector<ClusterHost> distinct_hosts(std::map<std::string, DiscoveredTarget>& targets,
                                        const std::set<std::string>& down, double now,
                                        InstanceAliases& aliases) {
  std::vector<ClusterHost> all;
  all.reserve(targets.size());
  for (auto& [instance, target] : targets)
    all.push_back(
        host_of(target, instance, exporter_status_of(target, down.contains(instance), now)));
  std::ranges::sort(all, {}, [&](const ClusterHost& host) {
    return std::tuple(!targets.at(host.instance).scraped_at, host.exporter_status, host.instance);
  });
  std::vector<ClusterHost> distinct;
  std::map<std::pair<std::string, double>, std::string> by_start;
  std::map<std::string, std::string> instance_by_hostname;
  for (ClusterHost& host : all) {
    const DiscoveredTarget& target = targets.at(host.instance);
    const std::string hostname = host.hostname.text_or("");
    const std::optional<double> start = target.number(series::start_time);
    std::string listed = host.instance;
    // An exporter's pod gets another address when it restarts.
    if (host.exporter_status == ExporterStatus::gone && instance_by_hostname.contains(hostname))
      listed = instance_by_hostname[hostname];
    else if (start && host.exporter_status != ExporterStatus::ambiguous)
      listed = by_start.try_emplace({hostname, *start}, listed).first->second;
    for (const std::string& name : target.hostnames) instance_by_hostname.try_emplace(name, listed);
    if (listed == host.instance)
      distinct.push_back(std::move(host));
    else
      aliases[host.instance] = listed;
  }
  return distinct;
}

}  // namespace

// A week of samples is costly to read, so each target is looked up once.
void HostDiscovery::look_up_long_down(Prometheus& server, const std::set<std::string>& silent,
                                      double time) {
  std::erase_if(long_down_series_,
                [&](const auto& target) { return !silent.contains(target.first); });
  std::vector<std::string> unknown;
  for (const std::string& instance : silent) {
    if (!long_down_series_.contains(instance)) unknown.push_back(instance);
  }
  for (const std::vector<std::string>& batch : batches_of(unknown, max_instances_per_query)) {
    for (PromSeries& one : server.query(
             last_host_series_query(server.matching(label_in(label::instance, batch)), 7 * 86400),
             time))
      long_down_series_[one.label(label::instance)].push_back(std::move(one));
    for (const std::string& instance : batch) long_down_series_.try_emplace(instance);
  }
}

Cluster HostDiscovery::discover(Prometheus& server, InstanceAliases& aliases) {
  std::optional<double> time;
  // The first reply that is not empty fixes the time of all that follow.
  const auto run_query = [&](const std::string& query) {
    std::vector<PromSeries> reply = server.query(query, time);
    if (!time && !reply.empty()) time = reply.front().points.back().time;
    return reply;
  };
  std::map<std::string, DiscoveredTarget> targets;
  for (const PromSeries& one : run_query("max by (instance,hostname) (timestamp(" +
                                         selector({series::host_info}, server.matching()) +
                                         ") unless on (instance,job) " + down_targets + ")")) {
    DiscoveredTarget& target = targets[one.label(label::instance)];
    target.scraped_at = one.points.back().value;
    target.host.hostname = unless_empty(one.label(label::hostname));
    target.hostnames.insert(one.label(label::hostname));
  }
  for (const PromSeries& one : run_query(last_host_series_query(server.matching(), 15 * 60)))
    targets[one.label(label::instance)].add(one);
  std::set<std::string> down, silent;
  for (const PromSeries& one : run_query(down_targets)) {
    const std::string& instance = one.label(label::instance);
    down.insert(instance);
    if (!targets.contains(instance)) silent.insert(instance);
  }

  Cluster cluster;
  cluster.server = server.name();
  cluster.time = time.value_or(os::unix_time());
  look_up_long_down(server, silent, cluster.time);
  for (const auto& [instance, last] : long_down_series_) {
    for (const PromSeries& one : last) targets[instance].add(one);
  }
  if (std::ranges::any_of(silent, [&](const auto& one) { return !targets.contains(one); })) {
    for (const PromSeries& one : run_query(down_exporters_query(server.matching())))
      targets[one.label(label::instance)];
  }
  cluster.hosts = distinct_hosts(targets, down, cluster.time, aliases);
  return cluster;
}

}  // namespace gwatt::app

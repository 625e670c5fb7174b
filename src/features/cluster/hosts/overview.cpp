#include "features/cluster/hosts/overview.hpp"

#include <algorithm>

#include "features/cluster/hosts/host_series.hpp"
#include "features/cluster/prometheus/label_clash.hpp"

namespace gwatt::app {
namespace {

using Names = std::vector<std::string>;

// Up to here the live screen may have room for the table.
constexpr std::size_t most_hosts_in_full = 64;
// It bounds a reply's size. VictoriaMetrics refuses more than 300,000 series.
constexpr std::size_t series_a_query = 40'000;
constexpr double history_step = 15;
constexpr int history_steps = 160;

template <class Fields>
void add_names(const Fields& fields, Names& names) {
  for (const auto field : fields) {
    if (!family_of(field).name.empty()) names.push_back(family_of(field).name);
  }
}

Names charted_names() {
  Names names;
  add_names(std::array{GpuField::gpu_util, GpuField::mem_used, GpuField::power}, names);
  return names;
}

Names numeric_names(Depth depth) {
  using namespace series;
  Names names;
  for (const std::string_view name : {process_list, tenant_info, tenant_share, tenant_idle})
    names.emplace_back(name);
  if (depth == Depth::everything) {
    for (const std::string_view name : {perf_state, throttle, throttle_time, tenant_processes})
      names.emplace_back(name);
    add_names(all_fields<GpuField>(), names);
    add_names(all_fields<MigField>(), names);
    add_names(all_fields<ProcessField>(), names);
    add_names(all_fields<HostField>(), names);
    add_names(all_fields<RailField>(), names);
    add_names(all_fields<SensorField>(), names);
    return names;
  }
  append_all(names, charted_names());
  add_names(std::array{GpuField::mem_total, GpuField::mem_free}, names);
  add_names(std::array{MigField::mem_used, MigField::mem_total}, names);
  add_names(std::array{ProcessField::mem_used, ProcessField::gpu_util, ProcessField::age}, names);
  if (depth == Depth::table) add_names(std::array{GpuField::temp, GpuField::power_limit}, names);
  return names;
}

// Plain selectors: merging the replicas there would double the work of the server.
std::vector<std::string> queries_for(Depth depth, std::size_t gpus, const std::string& matcher) {
  using namespace series;
  std::vector<std::string> queries{selector({gpu_info, mig_info}, matcher),
                                   selector({gpu_state, throttle}, matcher) + " == 1"};
  const std::size_t names_a_query = std::max<std::size_t>(series_a_query / (gpus + 1), 1);
  Names batch;
  for (const std::string& name : numeric_names(depth)) {
    batch.push_back(name);
    if (batch.size() == names_a_query)
      queries.push_back(selector(std::exchange(batch, {}), matcher));
  }
  if (!batch.empty()) queries.push_back(selector(batch, matcher));
  return queries;
}

// A lost GPU is listed, though it may not count as present.
void count_absent_gpus(ClusterHost& host) {
  const std::size_t present = std::min(host.unseen, host.gpus.size());
  host.unseen -= present;
  host.missing -= std::min(host.missing, host.gpus.size() - present);
}

// Two exporters may watch one machine. The one that has more of its GPUs keeps them. Simulated
// hosts all have the same UUIDs.
void drop_repeated_gpus(std::vector<ClusterHost>& hosts, Aliases& aliases) {
  std::ranges::sort(hosts, {}, [](const ClusterHost& host) {
    return std::pair(-std::ssize(host.gpus), std::string_view(host.instance));
  });
  std::map<std::string, std::string> keepers;
  for (ClusterHost& host : hosts) {
    if (host.simulated) continue;
    std::string other;
    std::erase_if(host.gpus, [&](const Gpu& gpu) {
      const std::string* const uuid = gpu[GpuField::uuid].text();
      if (uuid == nullptr) return false;
      const std::string& keeper = keepers.try_emplace(*uuid, host.instance).first->second;
      if (keeper != host.instance) other = keeper;
      return keeper != host.instance;
    });
    if (!other.empty() && host.gpus.empty()) aliases[host.instance] = other;
  }
  std::erase_if(hosts, [&](const ClusterHost& host) { return aliases.contains(host.instance); });
}

// Over the whole time, since an exporter forgets them when it restarts.
void add_recent_xids(Prometheus& server, const Aliases& aliases, Cluster& cluster) {
  if (cluster.hosts.empty()) return;
  const std::string query = over_time("last", std::string(series::xid_time), recent_xid_seconds);
  for (const Series& one : server.query(query, cluster.time)) {
    std::string instance = one.label(label::instance);
    while (aliases.contains(instance)) instance = aliases.at(instance);
    const auto host = std::ranges::find(cluster.hosts, instance, &ClusterHost::instance);
    if (host != cluster.hosts.end()) add_xid(one, *host);
  }
}

}  // namespace

Cluster Overview::read(Depth depth) {
  server_.take_warnings();
  Aliases aliases;
  Cluster cluster = discovery_.call(server_, aliases);
  std::map<std::string_view, ClusterHost*> current;
  std::size_t gpus = 0;
  for (ClusterHost& host : cluster.hosts) {
    gpus += host.unseen;
    if (host.contact != ExporterStatus::ok) continue;
    current.emplace(host.instance, &host);
    host.gpus.reserve(host.unseen);
  }
  if (current.size() <= most_hosts_in_full) depth = std::max(depth, Depth::table);
  for (const std::string& query : current.empty() ? Names() : queries_for(depth, gpus, "")) {
    for (const Series& one : server_.query(query, cluster.time)) {
      const auto host = current.find(one.label(label::instance));
      if (host != current.end()) add_series(one, *host->second);
    }
  }
  for (const auto& [instance, host] : current) {
    settle(*host);
    count_absent_gpus(*host);
  }
  drop_repeated_gpus(cluster.hosts, aliases);
  add_recent_xids(server_, aliases, cluster);
  cluster.notices = server_.take_warnings();
  cluster.is_partial = !cluster.notices.empty();
  if (!label_clash_) {
    label_clash_ = label_clash(server_, {series::gpu_info, series::tenant_info},
                               {label::gpu, label::user, label::slurm_job, label::pod},
                               {cluster.time - 300, cluster.time})
                       .value_or("");
  }
  if (!label_clash_->empty()) cluster.notices.push_back(*label_clash_);
  if (cluster.hosts.empty()) {
    cluster.notices.push_back(cluster.server + " has no series of gwatt. Run `gwatt serve` on " +
                              "each host, and add it to the server's scrape targets");
  }
  conclude(cluster);
  return cluster;
}

std::vector<Tick> Overview::history_of(const Cluster& cluster, const std::string& instance) {
  std::vector<Tick> history;
  const auto add = [&](const ClusterHost& host, double time) {
    history.push_back({.snapshot = host.snapshot(), .time = time});
  };
  const ClusterHost* const known = cluster.find(instance);
  ClusterHost host = known != nullptr ? *known : ClusterHost();
  if (!host.gpus.empty()) {
    const std::string here = equals(label::instance, instance);
    // At fixed times, or the charts would change their shape with each reading.
    const double end = (std::ceil(cluster.time / history_step) - 1) * history_step;
    const double begin = end - history_steps * history_step;
    std::map<long, ClusterHost> past;
    for (Series& one :
         server_.query_range(selector(charted_names(), here), begin, end, history_step)) {
      for (const Point& point : std::exchange(one.points, {})) {
        one.points = {point};
        add_series(one, past[std::lround((point.time - begin) / history_step)]);
      }
    }
    for (long step = past.empty() ? history_steps + 1 : std::max(past.begin()->first, 0L);
         step <= history_steps; ++step) {
      add(past[step], begin + static_cast<double>(step) * history_step);
    }
    for (const std::string& query : queries_for(Depth::everything, host.gpus.size(), here)) {
      for (const Series& one : server_.query(query, cluster.time)) add_series(one, host);
    }
    settle(host);
  }
  add(host, cluster.time);
  return history;
}

}  // namespace gwatt::app

#include "features/cluster/hosts/cluster_fetcher.hpp"

#include "features/cluster/hosts/host_series.hpp"
#include "features/cluster/prometheus/promql.hpp"

namespace gwatt::app {
namespace {

// With up to this many hosts, the live screen may have room for the table.
constexpr std::size_t max_hosts_for_table = 64;
// This bounds the size of a reply. VictoriaMetrics refuses more than 300,000 series.
constexpr std::size_t max_series_per_query = 40'000;
constexpr double history_step = 15;
constexpr int history_steps = 160;

template <class Fields>
void add_names(const Fields& fields, std::vector<std::string>& names) {
  for (const auto field : fields) {
    if (!family_of(field).name.empty()) names.push_back(family_of(field).name);
  }
}

std::vector<std::string> charted_names() {
  return mapped(std::array{GpuField::gpu_util, GpuField::mem_used, GpuField::power},
                [](GpuField field) { return family_of(field).name; });
}

std::vector<std::string> numeric_names(DetailLevel detail) {
  using namespace series;
  std::vector<std::string> names;
  for (const std::string_view name :
       {process_list, tenant_info, tenant_share, tenant_idle, allocation_list, allocation_info})
    names.emplace_back(name);
  if (detail == DetailLevel::everything) {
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
  if (detail == DetailLevel::table)
    add_names(std::array{GpuField::temp, GpuField::power_limit}, names);
  return names;
}

// The queries are plain selectors, since merging replicas on the server would double its work.
std::vector<std::string> queries_for(DetailLevel detail, std::size_t gpus,
                                     const std::string& matcher) {
  using namespace series;
  std::vector<std::string> queries{selector({gpu_info, gpu_health, mig_info}, matcher),
                                   selector({gpu_state, throttle}, matcher) + " == 1"};
  const std::size_t names_per_query = std::max<std::size_t>(max_series_per_query / (gpus + 1), 1);
  for (const auto& batch : batches_of(numeric_names(detail), names_per_query))
    queries.push_back(selector(batch, matcher));
  return queries;
}

// A lost GPU is listed, though it may not count as present.
void count_absent_gpus(ClusterHost& host) {
  const std::size_t present = std::min(host.gpus_unseen, host.gpus.size());
  host.gpus_unseen -= present;
  host.gpus_missing -= std::min(host.gpus_missing, host.gpus.size() - present);
}

// If two exporters watch one machine, the one with more of its GPUs keeps them. Simulated hosts are
// exempt, since they all have the same UUIDs.
void drop_duplicate_gpus(std::vector<ClusterHost>& hosts, InstanceAliases& aliases) {
  std::ranges::sort(hosts, {}, [](const ClusterHost& host) {
    return std::pair(-std::ssize(host.gpus), std::string_view(host.instance));
  });
  std::map<std::string, std::string> owner_by_uuid;
  for (ClusterHost& host : hosts) {
    if (host.simulated) continue;
    std::string other;
    std::erase_if(host.gpus, [&](const Gpu& gpu) {
      const std::string* const uuid = gpu[GpuField::uuid].text();
      if (uuid == nullptr) return false;
      const std::string& owner = owner_by_uuid.try_emplace(*uuid, host.instance).first->second;
      if (owner != host.instance) other = owner;
      return owner != host.instance;
    });
    if (!other.empty() && host.gpus.empty()) aliases[host.instance] = other;
  }
  std::erase_if(hosts, [&](const ClusterHost& host) { return aliases.contains(host.instance); });
}

// The query covers the whole period, since an exporter forgets its Xids when it restarts.
void add_recent_xids(Prometheus& server, const InstanceAliases& aliases, Cluster& cluster) {
  if (cluster.hosts.empty()) return;
  const std::string query =
      over_time("last", selector({series::xid_time}, server.matching()), recent_xid_seconds);
  for (const PromSeries& one : server.query(query, cluster.time)) {
    std::string instance = one.label(label::instance);
    while (aliases.contains(instance)) instance = aliases.at(instance);
    if (auto* const host = find_by(cluster.hosts, instance, &ClusterHost::instance))
      add_xid(one, *host);
  }
}

}  // namespace

Cluster ClusterFetcher::read(DetailLevel detail) {
  server_.take_warnings();
  InstanceAliases aliases;
  Cluster cluster = discovery_.discover(server_, aliases);
  std::map<std::string_view, ClusterHost*> current;
  std::size_t gpus = 0;
  for (ClusterHost& host : cluster.hosts) {
    gpus += host.gpus_unseen;
    if (host.exporter_status != ExporterStatus::ok) continue;
    current.emplace(host.instance, &host);
    host.gpus.reserve(host.gpus_unseen);
  }
  if (current.size() <= max_hosts_for_table) detail = std::max(detail, DetailLevel::table);
  for (const std::string& query : current.empty() ? std::vector<std::string>()
                                                  : queries_for(detail, gpus, server_.matching())) {
    for (const PromSeries& one : server_.query(query, cluster.time)) {
      const auto host = current.find(one.label(label::instance));
      if (host != current.end()) add_series(one, *host->second);
    }
  }
  for (const auto& [instance, host] : current) {
    finish_host(*host);
    count_absent_gpus(*host);
  }
  drop_duplicate_gpus(cluster.hosts, aliases);
  add_recent_xids(server_, aliases, cluster);
  cluster.notices = server_.take_warnings();
  cluster.is_partial = !cluster.notices.empty();
  if (!label_clash_) {
    label_clash_ = find_label_clash(server_, {series::gpu_info, series::tenant_info},
                                    {label::gpu, label::user, label::slurm_job, label::pod},
                                    {cluster.time - 300, cluster.time})
                       .value_or("");
  }
  if (!label_clash_->empty()) cluster.notices.push_back(*label_clash_);
  if (cluster.hosts.empty()) {
    cluster.notices.push_back(
        cluster.server + " has no series of gwatt" +
        (server_.matching().empty()
             ? ". Run `gwatt serve` on each host, and add it to the server's scrape targets"
             : " with " + server_.matching() + ". Check --match"));
  }
  finish_cluster(cluster);
  return cluster;
}

std::vector<Tick> ClusterFetcher::history_of(const Cluster& cluster, const std::string& instance) {
  std::vector<Tick> history;
  const auto add = [&](const ClusterHost& host, double time) {
    history.push_back({.snapshot = host.snapshot(), .time = time});
  };
  const ClusterHost* const known = cluster.find(instance);
  ClusterHost host = known != nullptr ? *known : ClusterHost();
  if (!host.gpus.empty()) {
    const std::string this_host = server_.matching(label_equals(label::instance, instance));
    // The steps are at fixed times, or the charts would change their shape with each reading.
    const double end = (std::ceil(cluster.time / history_step) - 1) * history_step;
    const double begin = end - history_steps * history_step;
    std::map<long, ClusterHost> past;
    for (PromSeries& one :
         server_.query_range(selector(charted_names(), this_host), begin, end, history_step)) {
      for (const PromPoint& point : std::exchange(one.points, {})) {
        one.points = {point};
        add_series(one, past[std::lround((point.time - begin) / history_step)]);
      }
    }
    for (long step = past.empty() ? history_steps + 1 : std::max(past.begin()->first, 0L);
         step <= history_steps; ++step) {
      add(past[step], begin + static_cast<double>(step) * history_step);
    }
    for (const std::string& query :
         queries_for(DetailLevel::everything, host.gpus.size(), this_host)) {
      for (const PromSeries& one : server_.query(query, cluster.time)) add_series(one, host);
    }
    finish_host(host);
  }
  add(host, cluster.time);
  return history;
}

}  // namespace gwatt::app

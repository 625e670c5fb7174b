#include "features/top/readers/watched_hosts.hpp"

#include "lib/energy/power_split.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/hosts/ask_hosts.hpp"

namespace gwatt::app {
namespace {

ClusterGpu cluster_gpu_of(const Gpu& gpu, const MachineHistory& history) {
  ClusterGpu shown;
  static_cast<Gpu&>(shown) = gpu;
  const energy::PowerSplit split(gpu);
  const std::vector<WatchedProcess>& watched = history.track_of(gpu).processes;
  for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
    const std::optional<double> since = watched.at(i).idle_since;
    shown.tenant_loads.push_back(
        {1, split.share_of(i), since ? history.newest().time - *since : 0});
  }
  return shown;
}

}  // namespace

WatchedHosts::WatchedHosts(const std::vector<RemoteHost>& hosts)
    : hosts_(mapped(hosts, [](const RemoteHost& host) { return WatchedHost{host.name}; })) {}

void WatchedHosts::add(HostStream::News news) {
  WatchedHost& host = hosts_.at(news.host);
  host.failure = news.failure;
  if (news.tick) host.history.add(std::move(*news.tick));
}

bool WatchedHosts::has_heard_from_all() const {
  return std::ranges::all_of(hosts_,
                             [](const WatchedHost& host) { return host.failure.has_value(); });
}

Cluster WatchedHosts::cluster() const {
  Cluster cluster{"--hosts", os::unix_time(), {}, false, {}, true};
  for (const auto& [name, failure, history] : hosts_) {
    const Snapshot& snapshot = history.snapshot();
    ClusterHost& host = cluster.hosts.emplace_back();
    host.hostname = host.instance = name;
    host.simulated = snapshot.simulated;
    host.time = snapshot.time;
    host.reason = failure.value_or("connecting");
    if (!host.reason.empty()) {
      host.exporter_status = ExporterStatus::down;
      host.gpus_unseen = snapshot.gpus.size();
      continue;
    }
    if (snapshot.gpus.empty()) host.reason = why_host_has_no_gpu(snapshot);
    host.host = snapshot.host;
    host.gpus = mapped(snapshot.gpus,
                       [&own = history](const Gpu& gpu) { return cluster_gpu_of(gpu, own); });
    host.xids = mapped(history.xids(), &MachineHistory::Xid::event);
  }
  finish_cluster(cluster);
  return cluster;
}

MachineHistory WatchedHosts::history_of(const std::string& name) const {
  const WatchedHost* const host = find_by(hosts_, name, &WatchedHost::name);
  return host != nullptr && host->failure == "" ? host->history : MachineHistory();
}

Cluster read_hosts_once(const SourceOptions& source) {
  WatchedHosts hosts(source.hosts);
  std::size_t position = 0;
  for (auto& [snapshot, failure] : ask_hosts<Snapshot>(source, snapshot_of))
    hosts.add(
        {position++, snapshot ? std::optional(Tick{std::move(*snapshot)}) : std::nullopt, failure});
  return hosts.cluster();
}

}  // namespace gwatt::app

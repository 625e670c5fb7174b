#include "features/cluster/hosts/cluster.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "features/pick/free_gpus.hpp"

namespace gwatt::app {
namespace {

// Jobs rest for a while between epochs and at checkpoints.
constexpr double shortest_idleness = 60;
// Less than any CUDA context takes.
constexpr double most_unexplained_mib = 100;

// An absent series does not tell a reading that is not offered from one that has failed.
std::vector<GpuCandidate> cautious_candidates(Gpu gpu) {
  if (!gpu[GpuField::gpu_util].present()) gpu[GpuField::gpu_util] = Reason::error;
  if (gpu.processes.missing == Reason::unsupported) gpu.processes.missing = Reason::no_permission;
  return candidates_of(gpu, {});
}

// Absent if nobody computes on it.
std::optional<Availability> status_by_tenants(const ClusterGpu& gpu) {
  std::optional<Availability> status;
  for (std::size_t i = 0; i < gpu.tenancies.size(); ++i) {
    if (!is_compute_process(gpu.processes.items[i])) continue;
    if (gpu.tenancies[i].idle_seconds.number() < shortest_idleness) return Availability::busy;
    status = Availability::idle;
  }
  return status;
}

bool may_hide_a_tenant(const Gpu& gpu) {
  double mebibytes = gpu[GpuField::mem_used].number_or(0);
  for (const Process& tenant : gpu.processes.items)
    mebibytes -= tenant[ProcessField::mem_used].number_or(0);
  return mebibytes > most_unexplained_mib;
}

void judge(ClusterGpu& gpu, bool is_partial) {
  const std::string state = gpu[GpuField::state].text_or("");
  const std::optional<Availability> held = status_by_tenants(gpu);
  const bool is_split = gpu[GpuField::mig_mode].text_or("") == "enabled";
  gpu.status = held.value_or(Availability::unknown);
  if (state == "lost" || state == "stalled") {
    gpu.status = Availability::faulty;
    gpu.obstacle = state;
    return;
  }
  if (held && !is_split) return;
  const bool lacks_identity = !gpu[GpuField::vendor].present();
  if (state.empty() || (is_partial && (lacks_identity || may_hide_a_tenant(gpu)))) {
    if (!held) gpu.obstacle = "some of its series may be lacking";
    return;
  }
  const std::vector<GpuCandidate> candidates = cautious_candidates(gpu);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].fit != GpuCandidate::Fit::free) continue;
    gpu.status = is_split ? Availability::free_mig : Availability::free;
    if (i < gpu.mig.items.size() && is_split) gpu.free_instances.push_back(i);
  }
  if (gpu.status != Availability::unknown) return;
  const GpuCandidate& first = candidates.front();
  if (first.shows_use) gpu.status = Availability::busy;
  // Without the reason in brackets, which is only a guess here, and the free memory.
  const std::string& words = first.obstacle;
  gpu.obstacle = words.substr(0, std::min(words.find(" ("), words.find(';')));
}

// A program's own bad access leaves the GPU sound.
void distrust_after_xid(ClusterGpu& gpu, const std::vector<XidEvent>& xids) {
  if (gpu.status != Availability::free && gpu.status != Availability::free_mig) return;
  for (const XidEvent& event : xids) {
    if (event.gpu != gpu.index() || is_application_fault(event.xid)) continue;
    gpu.status = Availability::faulty;
    gpu.obstacle = "has had an Xid";
    gpu.free_instances.clear();
  }
}

}  // namespace

std::size_t ClusterHost::count(Availability status) const {
  return static_cast<std::size_t>(std::ranges::count(gpus, status, &ClusterGpu::status)) +
         (status == Availability::faulty ? missing : 0) +
         (status == Availability::unknown ? unseen : 0);
}

Snapshot ClusterHost::snapshot() const {
  Snapshot snapshot;
  snapshot.time = time;
  snapshot.hostname = hostname;
  snapshot.simulated = simulated;
  snapshot.host = host;
  snapshot.gpus.assign(gpus.begin(), gpus.end());
  snapshot.events = xids;
  return snapshot;
}

const ClusterHost* Cluster::find(std::string_view instance) const {
  const auto found = std::ranges::find(hosts, instance, &ClusterHost::instance);
  return found != hosts.end() ? &*found : nullptr;
}

void conclude(Cluster& cluster) {
  std::map<std::string, int> bearers;
  for (const ClusterHost& host : cluster.hosts) ++bearers[host.hostname.text_or("")];
  for (ClusterHost& host : cluster.hosts) {
    const std::string hostname = host.hostname.text_or("");
    host.name = !hostname.empty() && bearers[hostname] == 1 ? hostname : host.instance;
    for (ClusterGpu& gpu : host.gpus) {
      judge(gpu, cluster.is_partial);
      distrust_after_xid(gpu, host.xids);
    }
  }
  std::ranges::sort(cluster.hosts, [](const ClusterHost& left, const ClusterHost& right) {
    return strverscmp(left.name.c_str(), right.name.c_str()) < 0;
  });
}

}  // namespace gwatt::app

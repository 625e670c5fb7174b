#include "features/cluster/hosts/cluster.hpp"

#include <cstring>
#include <map>

#include "features/pick/free_gpus.hpp"
#include "lib/health/advice.hpp"
#include "lib/health/xids.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Jobs pause between epochs and at checkpoints, so a shorter pause is not idleness.
constexpr double min_idle_seconds = 60;
// This is less than any CUDA context takes.
constexpr double max_unexplained_mib = 100;

// An absent series may be an unsupported reading or a failed one, so it counts as failed.
std::vector<GpuCandidate> conservative_candidates(Gpu gpu) {
  if (!gpu[GpuField::gpu_util].present()) gpu[GpuField::gpu_util] = Reason::error;
  if (gpu.processes.missing == Reason::unsupported) gpu.processes.missing = Reason::no_permission;
  return candidates_of(gpu, {});
}

// Returns nothing if no tenant computes on the GPU.
std::optional<Availability> status_by_tenants(const ClusterGpu& gpu) {
  std::optional<Availability> status;
  for (std::size_t i = 0; i < gpu.tenant_loads.size(); ++i) {
    if (!is_compute_process(gpu.processes.items[i])) continue;
    if (gpu.tenant_loads[i].idle_seconds.number() < min_idle_seconds) return Availability::busy;
    status = Availability::idle;
  }
  return status;
}

bool may_hide_a_tenant(const Gpu& gpu) {
  double mebibytes = gpu[GpuField::mem_used].number_or(0);
  for (const Process& tenant : gpu.processes.items)
    mebibytes -= tenant[ProcessField::mem_used].number_or(0);
  return mebibytes > max_unexplained_mib;
}

void explain_not_free(ClusterGpu& gpu, const GpuCandidate& first) {
  const std::vector<Allocation>& allocations = gpu.allocations.items;
  if (!allocations.empty()) gpu.status = Availability::allocated;
  if (first.shows_use) gpu.status = Availability::busy;
  // The reason in brackets is cut off, since it is only a guess here, and so is the free memory.
  const std::string& words = first.obstacle;
  gpu.obstacle = allocations.empty()
                     ? words.substr(0, std::min(words.find(" ("), words.find(';')))
                     : "allocated to " + text::join(mapped(allocations, holder_of), ", ");
}

void classify_gpu(ClusterGpu& gpu, bool is_partial) {
  const std::string state = gpu[GpuField::state].text_or("");
  const std::optional<Availability> held = status_by_tenants(gpu);
  const bool uses_mig = gpu[GpuField::mig_mode].text_or("") == "enabled";
  gpu.status = held.value_or(Availability::unknown);
  if (state == "lost" || state == "stalled" || gpu.health() == HealthStatus::fail) {
    gpu.status = Availability::faulty;
    gpu.obstacle =
        state == "lost" || state == "stalled" ? state : health::need_of(gpu.health_action());
    return;
  }
  if (held && !uses_mig) return;
  const bool lacks_identity = !gpu[GpuField::vendor].present();
  if (state.empty() || (is_partial && (lacks_identity || may_hide_a_tenant(gpu)))) {
    if (!held) gpu.obstacle = "some of its series may be lacking";
    return;
  }
  const std::vector<GpuCandidate> candidates = conservative_candidates(gpu);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].fit != GpuCandidate::Fit::free) continue;
    gpu.status = uses_mig ? Availability::free_mig : Availability::free;
    if (i < gpu.mig.items.size() && uses_mig) gpu.free_instances.push_back(i);
  }
  if (gpu.status == Availability::unknown) explain_not_free(gpu, candidates.front());
}

// An exporter that cannot read the kernel log forgets its Xids when it restarts.
void mark_faulty_after_xid(ClusterGpu& gpu, const std::vector<XidEvent>& xids) {
  if (gpu.status != Availability::free && gpu.status != Availability::free_mig) return;
  for (const XidEvent& event : xids) {
    if (event.gpu != gpu.index() || health::xid_info(event.xid).status != HealthStatus::fail)
      continue;
    gpu.status = Availability::faulty;
    gpu.obstacle = "has had an Xid";
    gpu.free_instances.clear();
  }
}

std::string gpu_json(const ClusterGpu& gpu) {
  JsonObject object = object_of<GpuField>(gpu);
  object.add_bool("free", gpu.status == Availability::free);
  object.add("status", std::string(name_of(gpu.status)));
  add_listing(object, "mig", gpu.mig, [&](std::size_t position, JsonObject& instance) {
    instance.add_bool("free", contains(gpu.free_instances, position));
  });
  add_listing(object, "processes", gpu.processes, [&](std::size_t position, JsonObject& tenant) {
    const TenantLoad& load = gpu.tenant_loads[position];
    tenant.add("process_count", load.process_count);
    tenant.add("power_share", load.power_share);
    tenant.add("idle_time", load.idle_seconds);
  });
  add_listing(object, "allocations", gpu.allocations);
  return object.finish();
}

std::string cluster_host_json(const ClusterHost& host) {
  JsonObject object;
  object.add("instance", host.instance);
  object.add("contact",
             std::string(exporter_status_names.at(static_cast<std::size_t>(host.exporter_status))));
  object.add_json("reason", host.reason.empty() ? "null" : json_string(host.reason));
  object.add("time", host.time);
  object.add("hostname", host.hostname);
  object.add_bool("simulated", host.simulated);
  object.add("gpus_missing", static_cast<double>(host.gpus_missing));
  object.add("gpus_unseen", static_cast<double>(host.gpus_unseen));
  object.add_json("host", host_json(host.host));
  object.add_json("gpus", json_array(host.gpus, gpu_json));
  object.add_json("events", json_array(host.xids, event_json));
  return object.finish();
}

}  // namespace

std::size_t ClusterHost::count(Availability status) const {
  return static_cast<std::size_t>(std::ranges::count(gpus, status, &ClusterGpu::status)) +
         (status == Availability::faulty ? gpus_missing : 0) +
         (status == Availability::unknown ? gpus_unseen : 0);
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

void finish_cluster(Cluster& cluster) {
  std::map<std::string, int> hosts_per_name;
  for (const ClusterHost& host : cluster.hosts) ++hosts_per_name[host.hostname.text_or("")];
  for (ClusterHost& host : cluster.hosts) {
    const std::string hostname = host.hostname.text_or("");
    host.name = !hostname.empty() && hosts_per_name[hostname] == 1 ? hostname : host.instance;
    for (ClusterGpu& gpu : host.gpus) {
      classify_gpu(gpu, cluster.is_partial);
      mark_faulty_after_xid(gpu, host.xids);
    }
  }
  std::ranges::sort(cluster.hosts, [](const ClusterHost& left, const ClusterHost& right) {
    return strverscmp(left.name.c_str(), right.name.c_str()) < 0;
  });
}

std::string cluster_json(const Cluster& cluster) {
  JsonObject object;
  object.add("time", cluster.time);
  object.add_bool("simulated", std::ranges::any_of(cluster.hosts, &ClusterHost::simulated));
  object.add_bool("partial", cluster.is_partial);
  object.add_json("hosts", json_array(cluster.hosts, cluster_host_json));
  return object.finish();
}

}  // namespace gwatt::app

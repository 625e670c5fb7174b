#include "features/cluster/hosts/cluster_json.hpp"

#include <algorithm>

#include "lib/text/json.hpp"

namespace gwatt::app {
namespace {

std::string gpu_json(const ClusterGpu& gpu) {
  JsonObject object = object_of<GpuField>(gpu);
  object.add_bool("free", gpu.status == Availability::free);
  object.add("status", std::string(name_of(gpu.status)));
  add_listing(object, "mig", gpu.mig, [&](std::size_t position, JsonObject& instance) {
    instance.add_bool("free", contains(gpu.free_instances, position));
  });
  add_listing(object, "processes", gpu.processes, [&](std::size_t position, JsonObject& tenant) {
    const TenantLoad& tenancy = gpu.tenancies[position];
    tenant.add("process_count", tenancy.process_count);
    tenant.add("power_share", tenancy.power_share);
    tenant.add("idle_time", tenancy.idle_seconds);
  });
  return object.finish();
}

std::string cluster_host_json(const ClusterHost& host) {
  JsonObject object;
  object.add("instance", host.instance);
  object.add("contact", std::string(contact_names.at(static_cast<std::size_t>(host.contact))));
  object.add("time", host.time);
  object.add("hostname", host.hostname);
  object.add_bool("simulated", host.simulated);
  object.add("gpus_missing", static_cast<double>(host.missing));
  object.add("gpus_unseen", static_cast<double>(host.unseen));
  object.add_json("host", host_json(host.host));
  object.add_json("gpus", json_array(host.gpus, gpu_json));
  object.add_json("events", json_array(host.xids, event_json));
  return object.finish();
}

}  // namespace

std::string cluster_json(const Cluster& cluster) {
  JsonObject object;
  object.add("time", cluster.time);
  object.add_bool("simulated", std::ranges::any_of(cluster.hosts, &ClusterHost::simulated));
  object.add_bool("partial", cluster.is_partial);
  object.add_json("hosts", json_array(cluster.hosts, cluster_host_json));
  return object.finish();
}

}  // namespace gwatt::app

#include "views/cluster/json.hpp"

#include <algorithm>

#include "text/json.hpp"

namespace gwatt::views::cluster {
namespace {

using analysis::ClusterGpu, analysis::ClusterHost;

template <class Field>
JsonObject object_of(const Record<Field>& record) {
  JsonObject object;
  for (const Field field : all_fields<Field>())
    object.add(info_of(field).name, record[field], info_of(field).kind);
  return object;
}

template <class Field>
std::string list_of(const std::vector<Record<Field>>& records) {
  return json_array(records, [](const Record<Field>& one) { return object_of(one).finish(); });
}

std::string_view boolean(bool value) { return value ? "true" : "false"; }

template <class Item, class Write>
void add_listing(JsonObject& object, const std::string& name, const Listing<Item>& listing,
                 const Write& write) {
  if (listing.missing && listing.items.empty()) return object.add(name, *listing.missing);
  object.add_json(name, json_array(listing.items, [&](const Item& item) {
                    JsonObject own = object_of(item);
                    write(static_cast<std::size_t>(&item - listing.items.data()), own);
                    return own.finish();
                  }));
  if (listing.missing) object.add(name + "_incomplete", std::string(name_of(*listing.missing)));
}

std::string gpu_json(const ClusterGpu& gpu) {
  JsonObject object = object_of<GpuField>(gpu);
  object.add_json("free", boolean(gpu.status == analysis::Status::free));
  object.add("status", std::string(name_of(gpu.status)));
  add_listing(object, "mig", gpu.mig, [&](std::size_t position, JsonObject& instance) {
    instance.add_json("free", boolean(std::ranges::count(gpu.free_instances, position) > 0));
  });
  add_listing(object, "processes", gpu.processes, [&](std::size_t position, JsonObject& tenant) {
    const analysis::Tenancy& tenancy = gpu.tenancies[position];
    tenant.add("process_count", tenancy.process_count);
    tenant.add("power_share", tenancy.power_share);
    tenant.add("idle_time", tenancy.idle_seconds);
  });
  return object.finish();
}

std::string host_json(const ClusterHost& host) {
  JsonObject machine = object_of<HostField>(host.host);
  machine.add_json("rails", list_of(host.host.rails));
  machine.add_json("sensors", list_of(host.host.sensors));
  JsonObject object;
  object.add("instance", host.instance);
  object.add("contact",
             std::string(analysis::contact_names.at(static_cast<std::size_t>(host.contact))));
  object.add("time", host.time);
  object.add("hostname", host.hostname);
  object.add_json("simulated", boolean(host.simulated));
  object.add("gpus_missing", static_cast<double>(host.missing));
  object.add("gpus_unseen", static_cast<double>(host.unseen));
  object.add_json("host", machine.finish());
  object.add_json("gpus", json_array(host.gpus, gpu_json));
  object.add_json("events", json_array(host.xids, event_json));
  return object.finish();
}

}  // namespace

std::string cluster_json(const analysis::Cluster& cluster) {
  JsonObject object;
  object.add("time", cluster.time);
  object.add_json("simulated",
                  boolean(std::ranges::any_of(cluster.hosts, &ClusterHost::simulated)));
  object.add_json("partial", boolean(cluster.is_partial));
  object.add_json("hosts", json_array(cluster.hosts, host_json));
  return object.finish();
}

}  // namespace gwatt::views::cluster

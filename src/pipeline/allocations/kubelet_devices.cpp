#include "pipeline/allocations/kubelet_devices.hpp"

#include <set>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr const char* checkpoint_path =
    "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint";
constexpr std::size_t max_checkpoint_bytes = 4U << 20U;

// Other plug-ins give out network cards and the like, by ids that may look like an index.
bool is_gpu_resource(std::string_view name) {
  return name.starts_with("nvidia.com/") || name.starts_with("amd.com/") ||
         name.starts_with("gpu.intel.com/");
}

}  // namespace

bool KubeletDevices::is_readable(const SystemRoot& root) {
  return root.file(checkpoint_path, 1).present();
}

// A shared GPU's ids end in `::N`, or in `/vgpuN` on GKE, or in `-N` on Intel's `cardN`.
std::string KubeletDevices::device_of(std::string_view id) const {
  id = id.substr(0, std::min(id.find("::"), id.find("/vgpu")));
  if (id == "tegra") return "0";
  if (id.starts_with("card")) id = id.substr(0, id.find('-'));
  if (id.starts_with("nvidia") || id.starts_with("card"))
    return device_of_file(root_, "/dev/" + std::string(id));
  return text::canonical_pci_address(id).value_or(std::string(id));
}

void KubeletDevices::add_pod(const JsonNode& entry, const std::optional<PodName>& name,
                             Listing<DeviceAllocation>& listing) const {
  Allocation allocation;
  allocation[AllocationField::pod] = name ? name->name : std::string(entry["PodUID"].text);
  if (name) allocation[AllocationField::namespace_] = name->name_space;
  // From Kubernetes 1.20 on, there is a list for each NUMA node.
  for (const JsonNode& item : entry["DeviceIDs"]) {
    if (item.type == JsonNode::Type::text)
      listing.items.push_back({device_of(item.text), allocation});
    for (const JsonNode& id : item) listing.items.push_back({device_of(id.text), allocation});
  }
}

// The record keeps a pod that has ended until the next one starts. A running pod has a process
// `pause`, and one that has not been deleted has a name.
Listing<DeviceAllocation> KubeletDevices::read() {
  const Value content = root_.file(checkpoint_path, max_checkpoint_bytes);
  if (!content.present()) return {{}, content.reason()};
  std::set<std::string> running;
  for (const ProcessStat& sandbox : sandboxes_.find()) {
    CgroupPlacement placement =
        placement_in_cgroups(root_.file(proc_directory(sandbox.pid) + "/cgroup").text_or(""));
    if (!placement.pod_uid.empty()) running.insert(std::move(placement.pod_uid));
  }
  Listing<DeviceAllocation> listing{{}, std::nullopt};
  try {
    for (const JsonNode& entry : json_.parse(content.text_or(""))["Data"]["PodDeviceEntries"]) {
      const std::string uid(entry["PodUID"].text);
      if (!is_gpu_resource(entry["ResourceName"].text) ||
          (!running.empty() && !running.contains(uid)))
        continue;
      const std::optional<PodName> name = names_.find({.container = {}, .pod_uid = uid, .job = {}});
      if (name || !running.empty() || !root_.exists("/var/log/pods")) add_pod(entry, name, listing);
    }
  } catch (const BadLine&) {
    listing.missing = Reason::error;
  }
  return listing;
}

}  // namespace gwatt::app

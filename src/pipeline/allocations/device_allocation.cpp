#include "pipeline/allocations/device_allocation.hpp"

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Returns nothing if the allocation is of another GPU.
std::optional<Allocation> as_allocation_of(const Gpu& gpu, const DeviceAllocation& one) {
  const Value device = one.device;
  if (gpu[GpuField::uuid] == device || gpu[GpuField::pci_address] == device ||
      std::to_string(gpu.index()) == one.device)
    return one.allocation;
  for (const MigInstance& instance : gpu.mig.items) {
    if (instance[MigField::uuid] != device) continue;
    Allocation part = one.allocation;
    part[AllocationField::gpu_instance] = instance[MigField::gpu_instance];
    return part;
  }
  return std::nullopt;
}

auto identity_of(const Allocation& allocation) {
  using enum AllocationField;
  return std::tie(allocation[job], allocation[pod], allocation[namespace_],
                  allocation[gpu_instance]);
}

}  // namespace

void assign_allocations(const Listing<DeviceAllocation>& listing, std::vector<Gpu>& gpus) {
  for (Gpu& gpu : gpus) {
    gpu.allocations = {{}, listing.missing};
    for (const DeviceAllocation& one : listing.items) {
      std::optional<Allocation> own = as_allocation_of(gpu, one);
      if (own && !contains(gpu.allocations.items, identity_of(*own), identity_of))
        gpu.allocations.items.push_back(std::move(*own));
    }
  }
}

DeviceMinors read_device_minors(const SystemRoot& root) {
  DeviceMinors minors;
  for (const std::string& directory : root.entries("/proc/driver/nvidia/gpus")) {
    const std::string information = root.file(directory + "/information").text_or("");
    if (const auto minor = text::line_after(information, "Device Minor:"))
      minors.emplace(text::lower(base_name(directory)), *minor);
  }
  return minors;
}

std::string device_of_file(const SystemRoot& root, const std::string& path) {
  const std::string name = base_name(os::real_path(root.path_of(path)).value_or(path));
  if (!name.starts_with("nvidia")) {
    const std::string device = root.link("/sys/class/drm/" + name + "/device").value_or("");
    return text::canonical_pci_address(base_name(device)).value_or("");
  }
  const DeviceMinors minors = read_device_minors(root);
  // Without the kernel's driver the GPUs are simulated, and their minor numbers are their indices.
  if (minors.empty()) return name.substr(6);
  const auto found = std::ranges::find(minors, name.substr(6), &DeviceMinors::value_type::second);
  return found != minors.end() ? found->first : "";
}

}  // namespace gwatt::app

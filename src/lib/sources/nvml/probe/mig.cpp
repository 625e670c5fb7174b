#include "lib/sources/nvml/probe/mig.hpp"

#include <algorithm>

namespace gwatt::nvml {
namespace {

using enum MigField;

// The driver calls an instance "NVIDIA H100 80GB HBM3 MIG 3g.40gb".
Value profile_in(const Value& full_name) {
  const std::string* const text = full_name.text();
  const std::size_t mark = text != nullptr ? text->rfind("MIG ") : std::string::npos;
  return mark != std::string::npos ? Value(text->substr(mark + 4)) : full_name;
}

MigInstance read_instance(ProbeDevice& device, const MigHandle& slot) {
  const NvmlLibrary& nvml = device.nvml;
  const auto id = [&](const NvmlFunction<Handle, unsigned*>& call) {
    return device.number([&](Handle, unsigned* result) { return call(slot.handle, result); });
  };
  MigInstance instance;
  instance[mig] = slot.index;
  instance[name] = profile_in(device.text(nvml.nvmlDeviceGetName, slot.handle));
  instance[uuid] = device.text(nvml.nvmlDeviceGetUUID, slot.handle);
  instance[gpu_instance] = id(nvml.nvmlDeviceGetGpuInstanceId);
  instance[compute_instance] = id(nvml.nvmlDeviceGetComputeInstanceId);
  DeviceAttributes attributes{};
  const Status status = nvml.nvmlDeviceGetAttributes_v2(slot.handle, &attributes);
  instance[sm_count] = device.value(status, attributes.sm_count);
  const MemoryReading memory = read_memory(device, slot.handle);
  instance[mem_used] = memory.used;
  instance[mem_total] = memory.total;
  return instance;
}

void add_activity(ProbeDevice& device, std::vector<MigInstance>& instances) {
  std::map<std::string, GpmMeter> kept;
  for (MigInstance& instance : instances) {
    const auto id = instance[gpu_instance].number();
    const std::string* const key = instance[uuid].text();
    if (!id || key == nullptr) continue;
    kept.insert(device.mig_gpm.extract(*key));
    GpmMeter& meter = kept.try_emplace(*key, device.nvml).first->second;
    instance[sm_activity] = meter.read(device.handle, static_cast<unsigned>(*id)).sm;
  }
  device.mig_gpm = std::move(kept);
}

}  // namespace

Listing<MigHandle> list_mig_handles(ProbeDevice& device) {
  const NvmlLibrary& nvml = device.nvml;
  unsigned enabled = 0;
  unsigned pending = 0;
  unsigned slots = 0;
  Status status = nvml.nvmlDeviceGetMigMode(device.handle, &enabled, &pending);
  if (status == Status::success && enabled != 0) {
    status = nvml.nvmlDeviceGetMaxMigDeviceCount(device.handle, &slots);
  }
  if (device.check(status) != Status::success) return {{}, reason_for(status)};

  Listing<MigHandle> found{{}, std::nullopt};
  for (unsigned index = 0; index < std::min(slots, 64U); ++index) {
    Handle handle = nullptr;
    status = device.check(nvml.nvmlDeviceGetMigDeviceHandleByIndex(device.handle, index, &handle));
    if (status == Status::success) {
      found.items.push_back({index, handle});
    } else if (status != Status::not_found) {  // An empty slot is not the end of the list.
      found.missing = reason_for(status);
    }
  }
  if (!found.items.empty()) found.missing.reset();  // A container sees only its own instances.
  return found;
}

Listing<MigInstance> read_mig(ProbeDevice& device, const FieldSet<MigField>& wanted) {
  const Listing<MigHandle> handles = list_mig_handles(device);
  Listing<MigInstance> instances{{}, handles.missing};
  for (const MigHandle& slot : handles.items)
    instances.items.push_back(read_instance(device, slot));
  if (wanted.has(sm_activity)) add_activity(device, instances.items);
  return instances;
}

}  // namespace gwatt::nvml

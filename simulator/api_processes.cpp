// NVML: processes and MIG instances.

#include <cmath>

#include "driver.hpp"

namespace gwatt::nvml {
namespace {

using namespace sim;
using namespace std::chrono_literals;

ProcessV2 entry_for(const Device& device, const Job& job) {
  const bool counted = !device.config().machine.windows_host;
  return {job.pid, counted ? std::uint64_t{job.memory_mib} << 20U : no_u64,
          job.slice != nullptr ? job.slice->gpu_instance : no_u32,
          job.slice != nullptr ? 0 : no_u32};
}

template <class ControlSlot>
ControlSlot as_entry(const ProcessV2& process) {
  if constexpr (std::is_same_v<ControlSlot, ProcessV1>) {
    return {process.pid, process.memory};
  } else if constexpr (std::is_same_v<ControlSlot, ProcessEarly535>) {
    return {process, 0};
  } else {
    return process;
  }
}

template <class ControlSlot>
Status list(const char* function, bool Job::* kind, Handle handle, unsigned* count,
            ControlSlot* target) {
  return device_call({function, 150us, false, true}, handle, [&](const Device& device) {
    if (device.has_mig() && device.slice == nullptr && device.config().unprivileged) {
      return Status::no_permission;
    }
    std::vector<ControlSlot> entries;
    for (const Job& job : device.jobs()) {
      if (job.*kind) entries.push_back(as_entry<ControlSlot>(entry_for(device, job)));
    }
    const Status status = store_list(count, target, entries);
    // As if most of the processes had started between this call and the next.
    if (status == Status::insufficient_size && device.config().growing_lists) *count /= 3;
    return status;
  });
}

Status list_v3(const char* function, bool Job::* kind, Handle handle, unsigned* count,
               ProcessV2* target) {
  if (!is_early_535_library()) return list(function, kind, handle, count, target);
  return list(function, kind, handle, count, reinterpret_cast<ProcessEarly535*>(target));
}

template <class Body>
Status instance_call(const char* function, Handle handle, const Body& body) {
  return device_call({function, 0us, true, true}, handle, [&](const Device& device) {
    return device.slice != nullptr ? body(device, *device.slice) : Status::not_supported;
  });
}

}  // namespace

extern "C" {

#define GWATT_PROCESS_LISTS(name, kind)                                 \
  Status name(Handle handle, unsigned* count, ProcessV1* target) {      \
    return list(__func__, &Job::kind, handle, count, target);           \
  }                                                                     \
  Status name##_v2(Handle handle, unsigned* count, ProcessV2* target) { \
    return list(__func__, &Job::kind, handle, count, target);           \
  }                                                                     \
  Status name##_v3(Handle handle, unsigned* count, ProcessV2* target) { \
    return list_v3(__func__, &Job::kind, handle, count, target);        \
  }

GWATT_PROCESS_LISTS(nvmlDeviceGetComputeRunningProcesses, compute)
GWATT_PROCESS_LISTS(nvmlDeviceGetGraphicsRunningProcesses, graphics)
GWATT_PROCESS_LISTS(nvmlDeviceGetMPSComputeRunningProcesses, mps)

Status nvmlDeviceGetProcessUtilization(Handle handle, ProcessSample* target, unsigned* count,
                                       std::uint64_t since_us) {
  return device_call({__func__, 1700us}, handle, [&](const Device& device) {
    if (device.has_mig() || device.config().machine.windows_host) return Status::not_supported;
    if (device.config().machine.key == "thor") return Status::not_found;
    const double update = device.last_update(0.2);
    const Load load = device.load_at(update);
    const auto unix_us =
        static_cast<std::uint64_t>((os::unix_time() - (device.now - update)) * 1e6);
    std::vector<ProcessSample> samples;
    for (const Job& job : device.jobs()) {
      const auto busy = static_cast<unsigned>(std::lround(100 * load.busy * job.share));
      const auto memory = static_cast<unsigned>(0.45 * busy * load.intensity);
      const unsigned pid = device.config().charged_pid.value_or(job.pid);
      if (busy > 0 && unix_us > since_us) samples.push_back({pid, unix_us, busy, memory, 0, 0});
    }
    if (count == nullptr) return Status::invalid_argument;
    if (target == nullptr) {  // The answer is the capacity of the driver's buffer, not a count.
      *count = std::max(100U, static_cast<unsigned>(samples.size()));
      return Status::insufficient_size;
    }
    return samples.empty() ? Status::not_found : store_list(count, target, samples);
  });
}

Status nvmlSystemGetProcessName(unsigned pid, char* buffer, unsigned size) {
  return system_call(__func__, [&](Driver&) {
    const auto owner = owner_of(pid);
    if (!owner) return Status::not_found;
    return store_text(buffer, size, owner->command.substr(0, owner->command.find(' ')));
  });
}

Status gwattSimDescribeProcess(unsigned pid, char* user, char* command, unsigned size) {
  const auto owner = owner_of(pid);
  if (!owner) return Status::not_found;
  store_text(user, size, owner->user);
  return store_text(command, size, owner->command);
}

Status nvmlDeviceGetMigMode(Handle handle, unsigned* current, unsigned* pending) {
  return device_call({__func__}, handle, [&](const Device& device) {
    store_result(pending, device.has_mig());
    return store_result(current, device.has_mig(), device.model().datacenter);
  });
}

Status nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* count) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(count, device.model().datacenter ? 7 : 0);
  });
}

Status nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned slot, Handle* instance) {
  return device_call({__func__}, handle, [&](const Device& device) {
    const auto slice = std::ranges::find(mig_slices(), slot, &MigSlice::slot);
    if (!device.has_mig() || slice == mig_slices().end()) return Status::not_found;
    return store_result(instance, device.driver.handle_of(device.index, &*slice));
  });
}

Status nvmlDeviceIsMigDeviceHandle(Handle handle, unsigned* answer) {
  return device_call({__func__, 0us, true, true}, handle, [&](const Device& device) {
    return store_result(answer, device.slice != nullptr);
  });
}

Status nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Handle handle, Handle* parent) {
  return instance_call(__func__, handle, [&](const Device& device, const MigSlice&) {
    return store_result(parent, device.driver.handle_of(device.index));
  });
}

Status nvmlDeviceGetGpuInstanceId(Handle handle, unsigned* id) {
  return instance_call(__func__, handle, [&](const Device&, const MigSlice& slice) {
    return store_result(id, slice.gpu_instance);
  });
}

Status nvmlDeviceGetComputeInstanceId(Handle handle, unsigned* id) {
  return instance_call(__func__, handle,
                       [&](const Device&, const MigSlice&) { return store_result(id, 0); });
}

Status nvmlDeviceGetAttributes_v2(Handle handle, DeviceAttributes* attributes) {
  return instance_call(__func__, handle, [&](const Device&, const MigSlice& slice) {
    const unsigned n = slice.slices;
    return store_result(attributes,
                        DeviceAttributes{slice.sm_count, n, n, 0, n, 0, n, n, slice.total_mib});
  });
}

}  // extern "C"

}  // namespace gwatt::nvml

// NVML: the power limit, locked clocks and persistence mode.

#include "driver.hpp"

namespace gwatt::nvml {
namespace {

using namespace sim;

Status give_limit(const Device& device, unsigned* milliwatts, double watts) {
  return store_result(milliwatts, watts * 1000 + 0.5, device.model().max_limit > 0);
}

Status set(const Device& device, const std::function<void(Controls&)>& edit) {
  if (device.config().unprivileged) return Status::no_permission;
  device.driver.set_controls(device.index, edit);
  return Status::success;
}

Status lock_memory(const Device& device) {
  return device.model().cuda_major == 8 ? set(device, [](Controls&) {}) : Status::not_supported;
}

unsigned nearest_supported(const GpuModel& model, unsigned clock) {
  const unsigned above = std::clamp(clock, model.min_clock, model.max_clock) - model.min_clock;
  return model.min_clock + (above + clock_step / 2) / clock_step * clock_step;
}

}  // namespace

extern "C" {

Status nvmlDeviceGetPowerManagementLimit(Handle handle, unsigned* milliwatts) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return give_limit(device, milliwatts, power_limit(device.model(), device.controls()));
  });
}

Status nvmlDeviceGetEnforcedPowerLimit(Handle handle, unsigned* milliwatts) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return give_limit(device, milliwatts, power_limit(device.model(), device.controls()));
  });
}

Status nvmlDeviceGetPowerManagementDefaultLimit(Handle handle, unsigned* milliwatts) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return give_limit(device, milliwatts, device.model().max_limit);
  });
}

Status nvmlDeviceGetPowerManagementLimitConstraints(Handle handle, unsigned* least,
                                                    unsigned* most) {
  return device_call({__func__}, handle, [&](const Device& device) {
    give_limit(device, least, device.model().min_limit);
    return give_limit(device, most, device.model().max_limit);
  });
}

Status nvmlDeviceSetPowerManagementLimit(Handle handle, unsigned milliwatts) {
  return device_call({__func__}, handle, [&](const Device& device) {
    const GpuModel& model = device.model();
    if (model.max_limit == 0) return Status::not_supported;
    if (milliwatts < model.min_limit * 1000 || milliwatts > model.max_limit * 1000) {
      return Status::invalid_argument;
    }
    return set(device, [&](Controls& controls) { controls.limit_milliwatts = milliwatts; });
  });
}

Status nvmlDeviceGetSupportedMemoryClocks(Handle handle, unsigned* count, unsigned* clocks) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (device.model().integrated) return Status::not_supported;
    return store_list(count, clocks, {device.model().memory_clock});
  });
}

Status nvmlDeviceGetSupportedGraphicsClocks(Handle handle, unsigned memory_clock, unsigned* count,
                                            unsigned* clocks) {
  return device_call({__func__}, handle, [&](const Device& device) {
    const GpuModel& model = device.model();
    if (model.integrated || !model.locks_clocks) return Status::not_supported;
    if (memory_clock != model.memory_clock) return Status::not_found;
    std::vector<unsigned> highest_first;
    for (unsigned clock = model.max_clock; clock >= model.min_clock; clock -= clock_step) {
      highest_first.push_back(clock);
    }
    return store_list(count, clocks, highest_first);
  });
}

Status nvmlDeviceSetGpuLockedClocks(Handle handle, unsigned lowest, unsigned highest) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (!device.model().locks_clocks) return Status::not_supported;
    if (lowest > highest) return Status::invalid_argument;
    return set(device, [&](Controls& controls) {
      controls.lowest_clock = nearest_supported(device.model(), lowest);
      controls.highest_clock = nearest_supported(device.model(), highest);
    });
  });
}

Status nvmlDeviceResetGpuLockedClocks(Handle handle) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return set(device,
               [](Controls& controls) { controls.lowest_clock = controls.highest_clock = 0; });
  });
}

// Each model has one memory clock, so a lock changes nothing. Hopper has no such lock.
Status nvmlDeviceSetMemoryLockedClocks(Handle handle, unsigned /*lowest*/, unsigned /*highest*/) {
  return device_call({__func__}, handle, lock_memory);
}

Status nvmlDeviceResetMemoryLockedClocks(Handle handle) {
  return device_call({__func__}, handle, lock_memory);
}

Status nvmlDeviceGetPersistenceMode(Handle handle, unsigned* enabled) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(enabled, device.controls().persistence_off == 0);
  });
}

Status nvmlDeviceSetPersistenceMode(Handle handle, unsigned enabled) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return set(device,
               [&](Controls& controls) { controls.persistence_off = enabled == 0 ? 1 : 0; });
  });
}

}  // extern "C"

}  // namespace gwatt::nvml

// NVML: Xid events.

#include <thread>

#include "driver.hpp"

namespace gwatt::nvml {

struct OpaqueEventSet {
  struct Listener {
    Handle device;
    bool told = false;
  };
  std::vector<Listener> listeners;
};

namespace {

using namespace sim;

constexpr unsigned fallen_off_the_bus = 79;

// Each GPU raises one Xid each time that the faults begin.
bool next_event(const Driver& driver, OpaqueEventSet& set, EventData& event) {
  const Faults faults = driver.faults();
  for (auto& [device, told] : set.listeners) {
    unsigned xid = device->gpu == 0 ? faults.xid : 0;
    if (faults.lost.include(device->gpu)) xid = fallen_off_the_bus;
    if (std::exchange(told, xid != 0) || xid == 0) continue;
    event = {device, event_xid, xid, no_u32, no_u32};
    return true;
  }
  return false;
}

}  // namespace

extern "C" {

Status nvmlEventSetCreate(EventSet* set) {
  return system_call(__func__, [&](Driver&) {
    return set != nullptr ? store_result(set, new OpaqueEventSet) : Status::invalid_argument;
  });
}

Status nvmlEventSetFree(EventSet set) {
  delete set;
  return Status::success;
}

Status nvmlDeviceRegisterEvents(Handle handle, std::uint64_t types, EventSet set) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (set == nullptr) return Status::invalid_argument;
    if (device.config().machine.windows_host) return Status::not_supported;
    if ((types & event_xid) != 0) set->listeners.push_back({handle});
    return Status::success;
  });
}

Status nvmlEventSetWait_v2(EventSet set, EventData* event, unsigned timeout_ms) {
  return system_call(__func__, [&](Driver& driver) {
    if (set == nullptr || event == nullptr) return Status::invalid_argument;
    const os::Instant deadline = os::Clock::now() + std::chrono::milliseconds(timeout_ms);
    while (!next_event(driver, *set, *event)) {
      if (os::Clock::now() >= deadline) return Status::timeout;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return Status::success;
  });
}

}  // extern "C"

}  // namespace gwatt::nvml

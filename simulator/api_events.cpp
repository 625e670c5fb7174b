// NVML: Xid events.

#include <thread>

#include "driver.hpp"

namespace gwatt::nvml {

struct OpaqueEventSet {
  struct Listener {
    Handle device;
    std::uint64_t types;
    /// These count what has been sent of each type since the fault began.
    std::array<unsigned, 3> sent{};
  };
  std::vector<Listener> listeners;
};

namespace {

using namespace sim;

constexpr unsigned fallen_off_the_bus = 79, gsp_timeout = 119;

// A GPU raises its events each time that the faults begin. As in NVIDIA's open kernel modules, a
// fatal Xid 119 comes only as "unavailable", and a recovery action has an event of its own.
bool next_event(const Driver& driver, OpaqueEventSet& set, EventData& event) {
  const Faults faults = driver.faults();
  for (auto& [device, types, sent] : set.listeners) {
    if (driver.config.has_mig(device->gpu) && driver.config.unprivileged) continue;
    const bool is_named = faults.on.include(device->gpu);
    unsigned xid = is_named ? faults.xid : 0;
    if (faults.lost.include(device->gpu)) xid = fallen_off_the_bus;
    const std::array<std::pair<std::uint64_t, unsigned>, 3> due{
        {{event_xid, xid != 0 && xid != gsp_timeout ? faults.xid_repeats : 0},
         {event_unavailable, xid == fallen_off_the_bus || xid == gsp_timeout},
         {event_recovery, is_named && faults.recovery_action != 0}}};
    for (std::size_t i = 0; i < due.size(); ++i) {
      const auto [type, count] = due.at(i);
      if (count == 0) sent.at(i) = 0;
      if (sent.at(i) >= count || (types & type) == 0) continue;
      ++sent.at(i);
      event = {device, type, type == event_recovery ? faults.recovery_action : xid, no_u32, no_u32};
      return true;
    }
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
    if ((types & (event_unavailable | event_recovery)) != 0 && device.driver_version() < 565)
      return Status::not_supported;
    set->listeners.push_back({handle, types});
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

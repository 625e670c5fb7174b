// NVML: memory errors, repairs, links, the fabric and the compute mode.

#include "driver.hpp"

namespace gwatt::sim {

// A healthy GPU may have corrected errors and replays, so GPU 3 has a few.
std::optional<double> health_field(const Device& device, unsigned id, unsigned scope) {
  using namespace nvml;
  constexpr unsigned links = 18;
  const bool is_datacenter = device.model().datacenter, is_link = is_datacenter && scope < links;
  const auto when = [](bool supported, double value) {
    return supported ? std::optional(value) : std::nullopt;
  };
  const auto count = [&](Defect defect, double number) { return device.has(defect) ? number : 0; };
  switch (id) {
    case field_recovery_action: {
      const Faults faults = device.driver.faults();
      return when(device.driver_version() >= 565,
                  faults.on.include(device.index) ? faults.recovery_action : 0);
    }
    case field_retired_corrected: return when(device.has(Defect::retired_pages), 60);
    case field_retired_uncorrected: return when(device.has(Defect::retired_pages), 4);
    case field_link_count: return when(is_datacenter, links);
    case field_link_state:
      return when(is_link,
                  device.has_mig() || (scope == 7 && device.has(Defect::nvlink_down)) ? 0 : 1);
    case field_link_recoveries:
      return when(is_link, scope == 7 ? count(Defect::nvlink_errors, 3) : 0);
    case field_link_crc: return when(is_link, device.index == 3 ? 1 : 0);
    case field_pcie_corrected: return device.index == 3 ? 4 : 0;
    case field_pcie_nonfatal: return 0;
    case field_pcie_fatal: return count(Defect::pcie_fatal, 1);
    default: return std::nullopt;
  }
}

}  // namespace gwatt::sim

namespace gwatt::nvml {
namespace {

using namespace sim;

// No times have been published for these calls. This is a guess at one request to the firmware.
constexpr Cost firmware_cost{100};

template <class Struct, class Body>
Status versioned_call(const char* function, Handle handle, Struct* result, const Body& body) {
  return device_call({function, firmware_cost}, handle, [&](const Device& device) {
    if (result == nullptr) return Status::invalid_argument;
    return result->version == struct_version<Struct>(1) ? body(device)
                                                        : Status::argument_version_mismatch;
  });
}

}  // namespace

extern "C" {

Status nvmlDeviceGetPcieReplayCounter(Handle handle, unsigned* replays) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(replays, device.has(Defect::pcie_replays) ? 10 * device.now : 0);
  });
}

Status nvmlDeviceGetTotalEccErrors(Handle handle, unsigned type, unsigned period,
                                   std::uint64_t* count) {
  return device_call({__func__, firmware_cost}, handle, [&](const Device& device) {
    const unsigned recent =
        type == ecc_corrected ? (device.index == 3 ? 2 : 0) : (device.has(Defect::ecc) ? 5 : 0);
    return store_result(count, recent + (period == ecc_aggregate && device.index == 3 ? 1 : 0),
                        device.model().datacenter);
  });
}

Status nvmlDeviceGetRemappedRows(Handle handle, unsigned* corrected, unsigned* uncorrected,
                                 unsigned* is_pending, unsigned* has_failed) {
  return device_call({__func__, firmware_cost}, handle, [&](const Device& device) {
    if (!device.model().datacenter) return Status::not_supported;
    store_result(uncorrected, device.has(Defect::remap_pending));
    store_result(is_pending, device.has(Defect::remap_pending));
    store_result(has_failed, device.has(Defect::remap_failure));
    return store_result(corrected, device.index == 3 ? 1 : 0);
  });
}

Status nvmlDeviceGetSramEccErrorStatus(Handle handle, SramStatus* result) {
  return versioned_call(__func__, handle, result, [&](const Device& device) {
    if (device.config().unprivileged) return Status::no_permission;
    result->counts = {};
    return store_result(&result->threshold_exceeded, device.has(Defect::sram),
                        device.model().datacenter);
  });
}

Status nvmlDeviceGetRepairStatus(Handle handle, RepairStatus* result) {
  return versioned_call(__func__, handle, result, [&](const Device& device) {
    result->channel_pending = 0;
    return store_result(&result->tpc_pending, device.has(Defect::repair_pending),
                        device.model().datacenter);
  });
}

Status nvmlDeviceGetUnrepairableMemoryFlag_v1(Handle handle, UnrepairableMemory* result) {
  return device_call({__func__, firmware_cost}, handle, [&](const Device& device) {
    return store_result(result, UnrepairableMemory{device.has(Defect::repair_failure) ? 1U : 0U},
                        device.model().datacenter);
  });
}

// Drivers before 580 know only version 2, which has the conditions but not their summary.
Status nvmlDeviceGetGpuFabricInfoV(Handle handle, FabricInfo* info) {
  return device_call({__func__, firmware_cost}, handle, [&](const Device& device) {
    if (info == nullptr) return Status::invalid_argument;
    const bool has_summary =
        info->version == struct_version<FabricInfo>(3) && device.driver_version() >= 580;
    if (!has_summary && info->version != fabric_info_v2) return Status::argument_version_mismatch;
    const bool is_unhealthy = device.has(Defect::fabric_unhealthy),
               is_limited = device.has(Defect::fabric_limited);
    const bool has_switch = device.model().datacenter && device.model().cuda_major >= 9 &&
                            device.model().cpu_watts == 0;
    info->cluster = {};
    info->status = Status::success;
    info->clique = 0;
    info->state =
        static_cast<unsigned char>(!has_switch                          ? 0
                                   : device.has(Defect::fabric_pending) ? fabric_in_progress
                                                                        : fabric_completed);
    info->health_mask = (is_limited ? 1U : 2U) << fabric_degraded_shift |
                        (is_unhealthy ? 1U : 2U) << fabric_bad_route_shift;
    if (has_summary)
      info->summary = static_cast<unsigned char>(is_unhealthy ? fabric_unhealthy
                                                 : is_limited ? fabric_limited
                                                              : fabric_healthy);
    return Status::success;
  });
}

Status nvmlDeviceGetNvLinkState(Handle handle, unsigned link, unsigned* is_active) {
  return device_call({__func__, firmware_cost}, handle, [&](const Device& device) {
    const std::optional<double> state = health_field(device, field_link_state, link);
    return store_result(is_active, state.value_or(0), state.has_value());
  });
}

Status nvmlDeviceGetComputeMode(Handle handle, unsigned* mode) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(mode, device.has(Defect::prohibited)  ? 2
                              : device.has(Defect::exclusive) ? 3
                                                              : 0);
  });
}

}  // extern "C"

}  // namespace gwatt::nvml

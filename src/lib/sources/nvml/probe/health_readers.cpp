#include "lib/sources/nvml/probe/health_readers.hpp"

#include "lib/health/xids.hpp"

namespace gwatt::nvml {
namespace {

// NVML numbers these from 0. A number that gwatt does not know is kept as a text.
Value name_for(const Value& number, std::initializer_list<const char*> names) {
  if (!number.present()) return number;
  const auto index = static_cast<std::size_t>(std::clamp(number.number_or(0), 0.0, 1e9));
  return index < names.size() ? std::data(names)[index] : "unknown_" + std::to_string(index);
}

Value ecc_errors(ProbeDevice& device, unsigned type, unsigned period) {
  return device.number<std::uint64_t>(device.nvml.nvmlDeviceGetTotalEccErrors, type, period);
}

void read_ecc(ProbeDevice& device, Record<GpuField>& out) {
  out[GpuField::ecc_corrected] = ecc_errors(device, nvml::ecc_corrected, ecc_volatile);
  out[GpuField::ecc_uncorrected] = ecc_errors(device, nvml::ecc_uncorrected, ecc_volatile);
}

void read_lifetime_ecc(ProbeDevice& device, Record<GpuField>& out) {
  out[GpuField::ecc_corrected_lifetime] = ecc_errors(device, nvml::ecc_corrected, ecc_aggregate);
  out[GpuField::ecc_uncorrected_lifetime] =
      ecc_errors(device, nvml::ecc_uncorrected, ecc_aggregate);
}

void read_remapped_rows(ProbeDevice& device, Record<GpuField>& out) {
  unsigned corrected = 0, uncorrected = 0, is_pending = 0, has_failed = 0;
  const Status status = device.nvml.nvmlDeviceGetRemappedRows(
      device.handle, &corrected, &uncorrected, &is_pending, &has_failed);
  out[GpuField::remapped_corrected] = device.value(status, corrected);
  out[GpuField::remapped_uncorrected] = device.value(status, uncorrected);
  out[GpuField::remap_failure] = device.value(status, has_failed != 0 ? 1 : 0);
  // Before Ampere, a GPU retires pages instead.
  out[GpuField::remap_pending] = is_unavailable(status)
                                     ? device.field(field_retired_pending)
                                     : device.value(status, is_pending != 0 ? 1 : 0);
}

void read_retired_pages(ProbeDevice& device, Record<GpuField>& out) {
  out[GpuField::retired_pages] =
      sum(device.field(field_retired_corrected), device.field(field_retired_uncorrected));
}

void read_repairs(ProbeDevice& device, Record<GpuField>& out) {
  RepairStatus repair{struct_version<RepairStatus>(1), 0, 0};
  Status status = device.nvml.nvmlDeviceGetRepairStatus(device.handle, &repair);
  out[GpuField::repair_pending] =
      device.value(status, (repair.channel_pending | repair.tpc_pending) != 0 ? 1 : 0);
  UnrepairableMemory memory{};
  status = device.nvml.nvmlDeviceGetUnrepairableMemoryFlag_v1(device.handle, &memory);
  out[GpuField::repair_failure] = device.value(status, memory.is_unrepairable != 0 ? 1 : 0);
  SramStatus sram{struct_version<SramStatus>(1), {}, 0};
  status = device.nvml.nvmlDeviceGetSramEccErrorStatus(device.handle, &sram);
  out[GpuField::sram_threshold_exceeded] =
      device.value(status, sram.threshold_exceeded != 0 ? 1 : 0);
}

void read_recovery_action(ProbeDevice& device, Record<GpuField>& out) {
  out[GpuField::recovery_action] =
      name_for(device.field(field_recovery_action),
               {"none", "reset", "reboot", "drain_p2p", "drain_and_reset", "recover_imex",
                "bus_reset", "reboot"});
}

void read_modes(ProbeDevice& device, Record<GpuField>& out) {
  out[GpuField::compute_mode] =
      name_for(device.number(device.nvml.nvmlDeviceGetComputeMode),
               {"default", "exclusive_thread", "prohibited", "exclusive_process"});
  out[GpuField::persistence_mode] =
      name_for(device.number(device.nvml.nvmlDeviceGetPersistenceMode), {"disabled", "enabled"});
}

std::string fabric_state_of(const FabricInfo& info) {
  if (info.state != fabric_completed)
    return info.state == fabric_not_started ? "not_started" : "in_progress";
  if (info.status != Status::success) return "failed";
  const auto holds = [&](unsigned shift) {
    return info.summary == 0 && (info.health_mask >> shift & 3U) == 1;
  };
  if (info.summary == fabric_unhealthy || holds(fabric_bad_route_shift)) return "unhealthy";
  return info.summary == fabric_limited || holds(fabric_degraded_shift) ? "limited" : "ready";
}

void read_fabric(ProbeDevice& device, Record<GpuField>& out) {
  FabricInfo info{};
  Status status = Status::argument_version_mismatch;
  for (const unsigned version : {struct_version<FabricInfo>(3), fabric_info_v2}) {
    if (status != Status::argument_version_mismatch && status != Status::invalid_argument) break;
    info = {};
    info.version = version;
    status = device.check(device.nvml.nvmlDeviceGetGpuFabricInfoV(device.handle, &info));
  }
  // A GPU without a switch has state 0, or completes its probe with "not supported".
  if (status == Status::success &&
      (info.state == 0 || (info.state == fabric_completed && info.status == Status::not_supported)))
    return;
  out[GpuField::fabric_state] =
      status == Status::success ? Value(fabric_state_of(info)) : reason_for(status);
}

// A link that is down has no counts, so the sum is of those that have.
Value sum_of_links(const std::vector<Value>& links) {
  Value total;
  for (const Value& link : links) {
    if (link.present() && total.present()) total = sum(total, link);
    fill_if_absent(total, link);
  }
  return total;
}

void read_nvlink_health(ProbeDevice& device, Record<GpuField>& out) {
  const Value count = range_checked(unless_zero(device.field(field_link_count)), 1, max_links);
  for (const GpuField field : {GpuField::nvlink_count, GpuField::nvlink_active,
                               GpuField::nvlink_errors, GpuField::nvlink_crc_errors})
    out[field] = count;
  if (!count.present()) return;
  const auto links = static_cast<unsigned>(count.number_or(0));
  std::vector<Value> states = device.fields(field_link_state, 0, links);
  for (unsigned link = 0; link < links; ++link) {
    Value& state = states[link];
    if (state == Reason::unsupported)
      state = device.number(device.nvml.nvmlDeviceGetNvLinkState, link);
    // State 2 is a link that sleeps to save power, and is up.
    if (state.present()) state = state.number() == 1.0 || state.number() == 2.0 ? 1 : 0;
  }
  const auto failed = std::ranges::find_if(
      states, [](const Value& state) { return !state.present() && state != Reason::unsupported; });
  out[GpuField::nvlink_active] = failed != states.end() ? *failed : sum_of_links(states);
  out[GpuField::nvlink_crc_errors] = sum_of_links(device.fields(field_link_crc, 0, links));
  out[GpuField::nvlink_errors] = sum_of_links(device.fields(field_link_recoveries, 0, links));
  if (out[GpuField::nvlink_errors] == Reason::unsupported)
    out[GpuField::nvlink_errors] =
        sum_of_links(device.fields(field_link_failed_recoveries, 0, links));
}

void read_pcie_errors(ProbeDevice& device, Record<GpuField>& out) {
  if (device.integrated) return;
  out[GpuField::pcie_corrected] = device.field(field_pcie_corrected);
  out[GpuField::pcie_nonfatal] = device.field(field_pcie_nonfatal);
  out[GpuField::pcie_fatal] = device.field(field_pcie_fatal);
}

void read_temperature_margin(ProbeDevice& device, Record<GpuField>& out) {
  MarginTemperature margin{struct_version<MarginTemperature>(1), 0};
  const Status status = device.nvml.nvmlDeviceGetMarginTemperature(device.handle, &margin);
  out[GpuField::temp_margin] = range_checked(device.value(status, margin.celsius), -100, 200);
}

// Registration is all or nothing, and drivers before 565 lack the two newer events.
Status register_for_events(ProbeDevice& device) {
  const NvmlLibrary& nvml = device.nvml;
  Status status = nvml.nvmlEventSetCreate(&device.events);
  if (status != Status::success) return status;
  unsigned mig_mode = 0, pending = 0;
  device.had_mig_at_registration =
      nvml.nvmlDeviceGetMigMode(device.handle, &mig_mode, &pending) == Status::success &&
      mig_mode != 0;
  status = nvml.nvmlDeviceRegisterEvents(
      device.handle, event_xid | event_unavailable | event_recovery, device.events);
  return reason_for(status) == Reason::unsupported
             ? nvml.nvmlDeviceRegisterEvents(device.handle, event_xid, device.events)
             : status;
}

}  // namespace

std::vector<FieldReader> health_readers() {
  using enum GpuField;
  constexpr ReadFrequency slow = ReadFrequency::slow;
  return {
      {{recovery_action}, slow, read_recovery_action, 5s},
      {{GpuField::ecc_corrected, GpuField::ecc_uncorrected}, slow, read_ecc, 5s},
      {{remapped_corrected, remapped_uncorrected, remap_pending, remap_failure},
       slow,
       read_remapped_rows,
       5s},
      {{compute_mode, persistence_mode}, slow, read_modes, 5s},
      {{temp_margin}, slow, read_temperature_margin, 5s},
      {{fabric_state}, slow, read_fabric, 30s},
      {{repair_pending, repair_failure, sram_threshold_exceeded}, slow, read_repairs, 30s},
      {{retired_pages}, slow, read_retired_pages, 30s},
      {{ecc_corrected_lifetime, ecc_uncorrected_lifetime}, slow, read_lifetime_ecc, 30s},
      {{nvlink_count, nvlink_active, nvlink_errors, nvlink_crc_errors},
       slow,
       read_nvlink_health,
       30s},
      {{pcie_corrected, pcie_nonfatal, pcie_fatal}, slow, read_pcie_errors, 30s},
  };
}

Listing<std::uint64_t> read_xids(ProbeDevice& device) {
  const NvmlLibrary& nvml = device.nvml;
  Status status = device.events == nullptr ? register_for_events(device) : Status::success;
  constexpr std::size_t max_xids_per_call = 256;  // A failing GPU can raise Xids without end.
  Listing<std::uint64_t> xids{{}, std::nullopt};
  while (status == Status::success && xids.items.size() < max_xids_per_call) {
    EventData event{};
    status = nvml.nvmlEventSetWait_v2(device.events, &event, 0);
    // The kernel sends a fatal Xid 119 only as "unavailable", and Xid 154 only as "recovery
    // action".
    if (status == Status::success)
      xids.items.push_back(event.type == event_recovery ? health::xid_recovery_action : event.data);
  }
  if (status != Status::success && status != Status::timeout) {
    // An event set that has failed once keeps failing.
    if (device.events != nullptr) nvml.nvmlEventSetFree(std::exchange(device.events, nullptr));
    xids.missing = reason_for(device.check(status));
  } else if (device.had_mig_at_registration &&
             read_memory(device, device.handle).status == Status::no_permission) {
    // With MIG in use, the kernel sends no events to a client without the monitor capability,
    // though it lets it register. The same capability guards the whole GPU's memory figures.
    xids.missing = Reason::no_permission;
  }
  return xids;
}

}  // namespace gwatt::nvml

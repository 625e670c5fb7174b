#include "lib/sources/nvml/probe/readers.hpp"

#include "lib/model/throttle.hpp"
#include "lib/os/clock.hpp"
#include "lib/sources/nvml/probe/health_readers.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::nvml {
namespace {

using enum GpuField;
using GpuRecord = Record<GpuField>;

bool is_unsupported(const Value& value) { return value.reason() == Reason::unsupported; }

Value percentage(const Value& value) { return range_checked(value, 0, 100); }

Value read_pci_address(ProbeDevice& device) {
  PciInfo info{};
  const Status status = device.check(device.nvml.nvmlDeviceGetPciInfo_v3(device.handle, &info));
  if (status != Status::success) return reason_for(status);
  const auto address = text::canonical_pci_address(text_in(info.bus_id));
  return address ? Value(*address) : Reason::unsupported;
}

void read_identity(ProbeDevice& device, GpuRecord& out) {
  out[name] = device.text(device.nvml.nvmlDeviceGetName, device.handle);
  out[uuid] = device.text(device.nvml.nvmlDeviceGetUUID, device.handle);
  out[pci_address] = read_pci_address(device);
  out[driver] = device.nvml.driver_version;
  out[cuda_version] = device.nvml.cuda_version;
  int major = 0;
  int minor = 0;
  const Status status =
      device.nvml.nvmlDeviceGetCudaComputeCapability(device.handle, &major, &minor);
  out[compute_capability] = status == Status::success
                                ? Value(std::to_string(major) + "." + std::to_string(minor))
                                : reason_for(status);
  // Some GB10 drivers do answer the memory calls, but count the page cache as used.
  device.integrated = out[name].text_or("").ends_with("GB10");
  device.is_grace_hopper = text::contains(out[name].text_or(""), "GH200");
  device.is_thor = text::contains(out[name].text_or(""), "Thor");
}

void read_utilization(ProbeDevice& device, GpuRecord& out) {
  Utilization rates{};
  const Status status = device.nvml.nvmlDeviceGetUtilizationRates(device.handle, &rates);
  // Some healthy laptops fail this one call with `unknown`. A lost GPU fails other calls too.
  if (status == Status::unknown && read_memory(device, device.handle).status == Status::unknown)
    device.lost = true;
  // Under MIG, a user without privilege is refused the memory but not the temperature.
  const auto is_refused = [](const Value& value) {
    return value == Reason::no_permission || value == Reason::error;
  };
  device.refuses_all =
      is_refused(device.value(status, 0)) && is_refused(read_memory(device, device.handle).used) &&
      is_refused(device.number(device.nvml.nvmlDeviceGetTemperature, temperature_gpu));
  const auto share = [&](unsigned percent) -> Value {
    return percent == no_u32 ? Reason::unsupported : percentage(device.value(status, percent));
  };
  out[gpu_util] = share(rates.gpu);
  out[mem_util] = device.integrated ? Reason::unsupported : share(rates.memory);
}

void read_codecs(ProbeDevice& device, GpuRecord& out) {
  const auto share = [&](const NvmlFunction<Handle, unsigned*, unsigned*>& call) {
    return percentage(device.number([&](Handle gpu, unsigned* percent) {
      unsigned period_us = 0;
      return call(gpu, percent, &period_us);
    }));
  };
  out[enc_util] = share(device.nvml.nvmlDeviceGetEncoderUtilization);
  out[dec_util] = share(device.nvml.nvmlDeviceGetDecoderUtilization);
}

void read_gpu_memory(ProbeDevice& device, GpuRecord& out) {
  const MemoryReading memory = read_memory(device, device.handle);
  if (device.integrated || memory.status == Status::not_supported) {
    out[mem_scope] = std::string("shared");  // The monitor fills in the host's figures.
    return;
  }
  out[mem_used] = memory.used;
  out[mem_free] = memory.free;
  out[mem_reserved] = memory.reserved;
  out[mem_total] = memory.total;
  out[mem_scope] = memory.total.present() ? Value(std::string("gpu")) : memory.total;
}

void read_temperature(ProbeDevice& device, GpuRecord& out) {
  Temperature reading{struct_version<Temperature>(1), temperature_gpu, 0};
  const Status status = device.nvml.nvmlDeviceGetTemperatureV(device.handle, &reading);
  out[temp] = device.value(status, reading.celsius);
  if (is_unsupported(out[temp])) {
    out[temp] = device.number(device.nvml.nvmlDeviceGetTemperature, temperature_gpu);
  }
}

void read_memory_temperature(ProbeDevice& device, GpuRecord& out) {
  out[mem_temp] = unless_zero(device.field(field_memory_temperature));
}

void read_fan(ProbeDevice& device, GpuRecord& out) {
  out[fan_speed] = device.number(device.nvml.nvmlDeviceGetFanSpeed);
}

Value instant_watts(ProbeDevice& device, unsigned scope) {
  return scaled(unless_zero(device.field(field_power_instant, scope)), 1, 1000);
}

// Some Grace Hoppers have a sensor only for the whole module.
bool has_only_module_power(ProbeDevice& device) {
  return device.is_grace_hopper && is_unsupported(instant_watts(device, power_scope_gpu)) &&
         !is_unsupported(instant_watts(device, power_scope_module));
}

Value power_limit_of(ProbeDevice& device) {
  Value milliwatts = device.number(device.nvml.nvmlDeviceGetEnforcedPowerLimit);
  if (is_unsupported(milliwatts)) {
    milliwatts = device.number(device.nvml.nvmlDeviceGetPowerManagementLimit);
  }
  return scaled(unless_zero(milliwatts), 1, 1000);
}

void read_power_limit(ProbeDevice& device, GpuRecord& out) {
  out[power_limit] = power_limit_of(device);
}

Value checked_power(ProbeDevice& device, const Value& watts) {
  return device.power_check.is_impossible(watts, [&] { return power_limit_of(device); })
             ? Reason::error
             : watts;
}

void read_power(ProbeDevice& device, GpuRecord& out) {
  const bool is_modules = has_only_module_power(device);
  out[power] = instant_watts(device, is_modules ? power_scope_module : power_scope_gpu);
  // From Ampere on, the plain call gives the mean of the last second.
  if (!out[power].present() && !is_modules)
    out[power] = scaled(device.number(device.nvml.nvmlDeviceGetPowerUsage), 1, 1000);
  out[power_scope] = out[power].present() ? std::string(is_modules ? "shared" : "gpu") : out[power];
  if (!is_modules) out[power] = checked_power(device, out[power]);
}

void read_mean_power(ProbeDevice& device, GpuRecord& out) {
  out[power_mean] =
      checked_power(device, scaled(device.number(device.nvml.nvmlDeviceGetPowerUsage), 1, 1000));
}

void read_module_power(ProbeDevice& device, GpuRecord& out) {
  out[module_power] = instant_watts(device, power_scope_module);
}

void read_energy(ProbeDevice& device, GpuRecord& out) {
  // Grace Hopper's counter includes the CPU, so it does not match the power of the GPU alone.
  if (device.is_grace_hopper && !has_only_module_power(device)) return;
  out[energy] = scaled(
      device.number<std::uint64_t>(device.nvml.nvmlDeviceGetTotalEnergyConsumption), 1, 1000);
}

template <GpuField field, unsigned clock>
void read_clock(ProbeDevice& device, GpuRecord& out) {
  out[field] = device.number(device.nvml.nvmlDeviceGetClockInfo, clock);
}

void read_max_clocks(ProbeDevice& device, GpuRecord& out) {
  out[gpu_clock_max] = device.number(device.nvml.nvmlDeviceGetMaxClockInfo, clock_graphics);
  out[mem_clock_max] = device.number(device.nvml.nvmlDeviceGetMaxClockInfo, clock_memory);
}

void read_perf_state(ProbeDevice& device, GpuRecord& out) {
  out[perf_state] = device.number(device.nvml.nvmlDeviceGetPerformanceState);
  if (const auto level = out[perf_state].number()) {
    out[perf_state] =
        *level < perf_state_unknown ? Value("P" + text::format_number(*level)) : Value();
  }
}

void read_throttle(ProbeDevice& device, GpuRecord& out) {
  std::uint64_t reasons = 0;
  Status status = device.nvml.nvmlDeviceGetCurrentClocksEventReasons(device.handle, &reasons);
  if (is_unavailable(status)) {
    status = device.nvml.nvmlDeviceGetCurrentClocksThrottleReasons(device.handle, &reasons);
  }
  if (status == Status::success && reasons == no_u64) status = Status::not_supported;
  out[throttle] =
      device.check(status) == Status::success ? throttle_value(reasons) : reason_for(status);
}

// Other drivers use the same ids for unrelated values, so trying both would give wrong numbers.
std::optional<unsigned> first_slowdown_field(const std::string& driver_version) {
  const std::vector<std::string_view> parts = text::split(driver_version, '.');
  if (parts.size() < 2) return std::nullopt;
  const std::pair version{text::parse_integer<int>(parts[0]).value_or(0),
                          text::parse_integer<int>(parts[1]).value_or(0)};
  if (version >= std::pair{580, 82}) return field_slowdown_ns;
  if (version.first >= 575) return field_slowdown_ns_before_580_82;
  return std::nullopt;
}

void read_throttle_times(ProbeDevice& device, GpuRecord& out) {
  const auto seconds = [&](unsigned id) { return scaled(device.field(id), 1, 1e9); };
  out[power_cap_time] = seconds(field_power_cap_ns);
  out[sync_boost_time] = seconds(field_sync_boost_ns);
  if (const auto first = first_slowdown_field(device.nvml.driver_version.text_or(""))) {
    out[sw_thermal_time] = seconds(*first);
    out[hw_thermal_time] = seconds(*first + 1);
    out[power_brake_time] = seconds(*first + 2);
  } else {
    out[sw_thermal_time] = seconds(field_thermal_ns);
  }
}

template <GpuField field, unsigned direction>
void read_pcie_traffic(ProbeDevice& device, GpuRecord& out) {
  out[field] = device.number(device.nvml.nvmlDeviceGetPcieThroughput, direction);
}

void read_pcie_link(ProbeDevice& device, GpuRecord& out) {
  // An integrated GPU reports one lane of generation 1, but has no link.
  if (device.integrated) return;
  out[pcie_gen] = device.number(device.nvml.nvmlDeviceGetCurrPcieLinkGeneration);
  out[pcie_gen_max] = device.number(device.nvml.nvmlDeviceGetMaxPcieLinkGeneration);
  out[pcie_width] = device.number(device.nvml.nvmlDeviceGetCurrPcieLinkWidth);
  out[pcie_width_max] = device.number(device.nvml.nvmlDeviceGetMaxPcieLinkWidth);
  out[pcie_replays] = device.number(device.nvml.nvmlDeviceGetPcieReplayCounter);
}

Value link_rate(ProbeDevice& device, unsigned id, std::optional<CounterSample>& last) {
  Value count = device.field(id, all_links);
  const std::optional<CounterSample> earlier = std::exchange(last, std::nullopt);
  const auto kib = count.number();
  if (!kib) return count;
  last = {static_cast<std::uint64_t>(*kib), os::to_seconds(os::Clock::now().time_since_epoch())};
  const auto rate = earlier ? rate_between(*earlier, *last).number() : std::nullopt;
  return rate ? Value(std::round(*rate)) : Reason::pending;
}

void read_nvlink(ProbeDevice& device, GpuRecord& out) {
  out[nvlink_tx] = link_rate(device, field_nvlink_tx_kib, device.nvlink_tx);
  out[nvlink_rx] = link_rate(device, field_nvlink_rx_kib, device.nvlink_rx);
}

void read_activity(ProbeDevice& device, GpuRecord& out) {
  const GpmActivity activity = device.gpm.read(device.handle);
  out[sm_activity] = activity.sm;
  out[sm_occupancy] = activity.occupancy;
  out[tensor_activity] = activity.tensor;
  out[mem_bandwidth_util] = activity.memory_bandwidth;
}

void read_mig_mode(ProbeDevice& device, GpuRecord& out) {
  unsigned current = 0;
  unsigned pending = 0;
  const Status status =
      device.check(device.nvml.nvmlDeviceGetMigMode(device.handle, &current, &pending));
  const std::string mode = current != 0 ? "enabled" : "disabled";
  out[mig_mode] = status == Status::success ? Value(mode) : reason_for(status);
}

// Adds the readers of health. The first reader also covers the fields that NVML lacks, and leaves
// them `unsupported`.
std::vector<FieldReader> completed(std::vector<FieldReader> readers) {
  append_all(readers, health_readers());
  FieldSet<GpuField> covered{xid_count, last_xid};
  for (const FieldReader& reader : readers) covered.add(reader.fields);
  for (const GpuField field : all_fields<GpuField>()) {
    if (!covered.has(field)) readers.front().fields.add(field);
  }
  return readers;
}

}  // namespace

std::span<const FieldReader> gpu_readers() {
  using enum ReadFrequency;
  static const std::vector<FieldReader> readers = completed({
      {{name, uuid, pci_address, driver, cuda_version, compute_capability}, once, read_identity},
      {{gpu_util, mem_util}, every_sample, read_utilization},
      {{mem_used, mem_free, mem_reserved, mem_total, mem_scope}, every_sample, read_gpu_memory},
      {{enc_util, dec_util}, every_sample, read_codecs},
      {{temp}, every_sample, read_temperature},
      {{fan_speed}, every_sample, read_fan},
      {{power, power_scope}, every_sample, read_power},
      {{power_mean}, every_sample, read_mean_power},
      {{module_power}, every_sample, read_module_power},
      {{power_limit}, every_sample, read_power_limit},
      {{energy}, every_sample, read_energy},
      {{gpu_clock}, every_sample, read_clock<gpu_clock, clock_graphics>},
      {{mem_clock}, every_sample, read_clock<mem_clock, clock_memory>},
      {{video_clock}, every_sample, read_clock<video_clock, clock_video>},
      {{perf_state}, every_sample, read_perf_state},
      {{throttle}, every_sample, read_throttle},
      {{mig_mode}, every_sample, read_mig_mode},
      {{nvlink_tx, nvlink_rx}, rate, read_nvlink},
      {{sm_activity, sm_occupancy, tensor_activity, mem_bandwidth_util}, rate, read_activity},
      {{pci_tx}, slow, read_pcie_traffic<pci_tx, pcie_tx>},
      {{pci_rx}, slow, read_pcie_traffic<pci_rx, pcie_rx>},
      {{mem_temp}, slow, read_memory_temperature},
      {{gpu_clock_max, mem_clock_max}, slow, read_max_clocks},
      {{pcie_gen, pcie_gen_max, pcie_width, pcie_width_max, pcie_replays}, slow, read_pcie_link},

      {{power_cap_time, sync_boost_time, sw_thermal_time, hw_thermal_time, power_brake_time},
       slow,
       read_throttle_times},
  });
  return readers;
}

}  // namespace gwatt::nvml

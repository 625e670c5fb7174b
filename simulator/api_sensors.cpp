// NVML: utilisation, memory, temperature, power, clocks and links.

#include <cmath>
#include <span>

#include "driver.hpp"
#include "lib/model/throttle.hpp"

namespace gwatt::nvml {
namespace {

using namespace sim;
using namespace std::chrono_literals;

constexpr std::uint64_t mib = 1U << 20U;
constexpr unsigned field_energy = 83, field_power_average = 185;

double celsius(const Device& device) {
  if (device.has(Defect::hot)) return 93;
  return std::round(30 + 44 * device.point().watts /
                             (device.model().idle_watts + device.model().work_watts));
}

double average_milliwatts(const Device& device) {
  const double end = std::max(device.last_update(), 1.1);
  return std::round(device.driver.totals(device.index, end - 1, end).joules * 1000);
}

Totals since_boot(const Device& device) {
  return device.driver.totals(device.index, 0, device.last_update());
}

// On a superchip, this covers the whole module.
double counted_millijoules(const Device& device) {
  return (since_boot(device).joules + device.model().cpu_watts * device.last_update()) * 1000;
}

std::optional<double> power_in_scope(const Device& device, unsigned scope, double milliwatts) {
  if (scope == power_scope_gpu && !device.config().module_only) return milliwatts;
  const double rest = device.model().cpu_watts * 1000;
  return scope == power_scope_module && rest > 0 ? std::optional(milliwatts + rest) : std::nullopt;
}

Status memory_of(const Device& device, MemoryV2& memory) {
  if (device.model().integrated && !device.config().unified_memory_answers)
    return Status::not_supported;
  if (device.has_mig() && device.slice == nullptr && device.config().unprivileged)
    return Status::no_permission;
  memory.total =
      (device.slice != nullptr ? device.slice->total_mib : device.model().total_mib) * mib;
  memory.reserved = device.slice != nullptr ? 0 : device.model().reserved_mib * mib;
  memory.used = 0;
  for (const Job& job : device.jobs()) memory.used += job.memory_mib * mib;
  memory.free = memory.total - memory.reserved - memory.used;
  return Status::success;
}

// Thermal and brake times are zero here. Where a driver gives their ids another meaning, the value
// is not, so that a client that asks the wrong ids shows it.
std::optional<double> slowdown_field(const Device& device, unsigned id, unsigned scope) {
  const double version = device.driver_version();
  const bool moved = version > 580.0815;
  if (id >= 269 && id <= 271 && moved) return id == 269 && device.has(Defect::hot) ? 2e9 : 0;
  if (id >= 251 && id <= 253 && version >= 570) return version >= 575 && !moved ? 0 : 123456789;
  return health_field(device, id, scope);
}

std::optional<double> field_value(const Device& device, unsigned id, unsigned scope) {
  const GpuModel& model = device.model();
  const auto when = [](bool supported, double value) {
    return supported ? std::optional(value) : std::nullopt;
  };
  switch (id) {
    case field_power_instant:
      if (device.has(Defect::power_spike)) return power_in_scope(device, scope, 7.5e6);
      return power_in_scope(device, scope, std::round(device.point().watts * 1000));
    case field_power_average: return power_in_scope(device, scope, average_milliwatts(device));
    case field_energy: return counted_millijoules(device);
    case field_power_cap_ns: return since_boot(device).capped_seconds * 1e9;
    case field_sync_boost_ns: return 0;
    case field_memory_temperature:
      return when(!model.has_fan, model.integrated ? 0 : celsius(device) - 5);
    case field_thermal_ns: return device.has(Defect::hot) ? 2e9 : 0;
    case field_nvlink_tx_kib:
    case field_nvlink_rx_kib: {
      const double links = scope == all_links ? 18 : 1;
      const double work = device.driver.totals(device.index, 0, device.now).work_seconds;
      return when(model.datacenter && !device.has_mig(),
                  work * links * (id == field_nvlink_tx_kib ? 5e5 : 4e5));
    }
    default: return slowdown_field(device, id, scope);
  }
}

// One slow member slows the whole batch.
Cost batch_cost(std::span<const FieldValue> fields) {
  Cost cost = 0us;
  for (const FieldValue& field : fields) {
    if (field.id == field_memory_temperature) cost += 1200us;
    if (field.id == field_energy) cost += 2600us;
    if (field.id == field_link_state || field.id == field_link_crc ||
        field.id == field_link_recoveries)
      cost += 100us;
    if (field.id == field_power_average) cost += 3300us;
  }
  return cost;
}

Status give_clock(const Device& device, unsigned type, unsigned graphics, unsigned* clock) {
  if (type > clock_video) return Status::invalid_argument;
  if (!device.model().reports_clocks) return Status::not_supported;
  if (type == clock_memory)
    return store_result(clock, device.model().memory_clock, !device.model().integrated);
  return store_result(clock, type == clock_video ? graphics * 7 / 8 : graphics);
}

Status give_codec_use(const char* function, Handle handle, unsigned* percent, unsigned* period_us) {
  return device_call({function}, handle, [&](const Device& device) {
    store_result(period_us, 167000);
    return store_result(percent, 0, !device.has_mig());
  });
}

std::uint64_t reasons_of(const Device& device) {
  constexpr std::uint64_t clock_setting = 0x2;
  const std::uint64_t faults =
      (device.has(Defect::hot) ? hw_thermal_bit | hw_slowdown_bit : 0) |
      (device.has(Defect::power_brake) ? power_brake_bit | hw_slowdown_bit : 0);
  return faults |
         (device.point().reasons & ~(device.config().reports_clock_setting ? 0 : clock_setting));
}

}  // namespace

extern "C" {

Status nvmlDeviceGetUtilizationRates(Handle handle, Utilization* rates) {
  return device_call({__func__}, handle, [&](const Device& device) {
    const Load load = device.load_at(device.last_update(0.2));
    const double memory = device.model().integrated ? 0 : 45 * load.busy * load.intensity;
    return store_result(rates,
                        Utilization{static_cast<unsigned>(std::lround(100 * load.busy)),
                                    static_cast<unsigned>(memory)},
                        !device.has_mig());
  });
}

Status nvmlDeviceGetEncoderUtilization(Handle handle, unsigned* percent, unsigned* period_us) {
  return give_codec_use(__func__, handle, percent, period_us);
}

Status nvmlDeviceGetDecoderUtilization(Handle handle, unsigned* percent, unsigned* period_us) {
  return give_codec_use(__func__, handle, percent, period_us);
}

Status nvmlDeviceGetMemoryInfo(Handle handle, MemoryV1* result) {
  return device_call(
      {.function = __func__, .for_instances = true}, handle, [&](const Device& device) {
        MemoryV2 memory{};
        const Status status = memory_of(device, memory);
        if (status != Status::success) return status;
        return store_result(result,
                            MemoryV1{memory.total, memory.free, memory.used + memory.reserved});
      });
}

Status nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryV2* result) {
  return device_call({.function = __func__, .for_instances = true}, handle,
                     [&](const Device& device) {
                       if (result == nullptr) return Status::invalid_argument;
                       if (result->version != struct_version<MemoryV2>(2))
                         return Status::argument_version_mismatch;
                       return memory_of(device, *result);
                     });
}

Status nvmlDeviceGetBAR1MemoryInfo(Handle handle, Bar1Memory* result) {
  return device_call({.function = __func__, .for_instances = true}, handle,
                     [&](const Device& device) {
                       const std::uint64_t total = (device.model().datacenter ? 131072 : 256) * mib;
                       return store_result(result, Bar1Memory{total, total - mib, mib},
                                           !device.model().integrated);
                     });
}

Status nvmlDeviceGetTemperature(Handle handle, unsigned sensor, unsigned* result) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return sensor == temperature_gpu ? store_result(result, celsius(device))
                                     : Status::invalid_argument;
  });
}

Status nvmlDeviceGetTemperatureV(Handle handle, Temperature* result) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (result == nullptr || result->sensor != temperature_gpu) return Status::invalid_argument;
    if (result->version != struct_version<Temperature>(1)) return Status::argument_version_mismatch;
    return store_result(&result->celsius, celsius(device));
  });
}

Status nvmlDeviceGetMarginTemperature(Handle handle, MarginTemperature* result) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (result == nullptr) return Status::invalid_argument;
    if (result->version != struct_version<MarginTemperature>(1))
      return Status::argument_version_mismatch;
    const GpuModel& model = device.model();
    return store_result(
        &result->celsius, 87 - celsius(device),
        std::pair(model.cuda_major, model.cuda_minor) >= std::pair(8, 9) && !model.integrated);
  });
}

// The simulator has no thresholds, but nvtop loads no library that lacks this function.
Status nvmlDeviceGetTemperatureThreshold(Handle handle, unsigned /*kind*/, unsigned* celsius) {
  return device_call({__func__}, handle,
                     [&](const Device&) { return store_result(celsius, 0U, false); });
}

Status nvmlDeviceGetFanSpeed(Handle handle, unsigned* percent) {
  return device_call({__func__, 400us}, handle, [&](const Device& device) {
    return store_result(percent, std::max(0.0, 2 * (celsius(device) - 35)), device.model().has_fan);
  });
}

Status nvmlDeviceGetPowerUsage(Handle handle, unsigned* milliwatts) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(milliwatts, average_milliwatts(device));
  });
}

Status nvmlDeviceGetTotalEnergyConsumption(Handle handle, std::uint64_t* millijoules) {
  return device_call({__func__, 2600us}, handle, [&](const Device& device) {
    return store_result(millijoules, counted_millijoules(device));
  });
}

Status nvmlDeviceGetClockInfo(Handle handle, unsigned type, unsigned* clock) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return give_clock(device, type, device.point().clock, clock);
  });
}

Status nvmlDeviceGetMaxClockInfo(Handle handle, unsigned type, unsigned* clock) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return give_clock(device, type, device.model().max_clock, clock);
  });
}

Status nvmlDeviceGetPerformanceState(Handle handle, unsigned* state) {
  return device_call({__func__}, handle, [&](const Device& device) {
    const unsigned desktop_state = device.load().busy > 0.1 ? 2 : 8;
    return store_result(state, device.model().has_fan ? desktop_state : 0);
  });
}

Status nvmlDeviceGetCurrentClocksEventReasons(Handle handle, std::uint64_t* reasons) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(reasons, reasons_of(device));
  });
}

Status nvmlDeviceGetCurrentClocksThrottleReasons(Handle handle, std::uint64_t* reasons) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(reasons, reasons_of(device));
  });
}

Status nvmlDeviceGetPcieThroughput(Handle handle, unsigned direction, unsigned* kb_per_second) {
  return device_call({__func__, 21ms}, handle, [&](const Device& device) {
    if (direction > pcie_rx) return Status::invalid_argument;
    const double traffic = 400 + device.load().busy * (direction == pcie_tx ? 96'000 : 840'000);
    return store_result(kb_per_second, traffic, !device.model().integrated);
  });
}

Status nvmlDeviceGetCurrPcieLinkGeneration(Handle handle, unsigned* generation) {
  return device_call({__func__}, handle, [&](const Device& device) {
    const bool resting = device.model().has_fan && device.load().busy < 0.1;
    return store_result(generation, resting ? 1 : device.model().pcie_generation);
  });
}

Status nvmlDeviceGetMaxPcieLinkGeneration(Handle handle, unsigned* generation) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(generation, device.model().pcie_generation);
  });
}

Status nvmlDeviceGetCurrPcieLinkWidth(Handle handle, unsigned* lanes) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(lanes, device.has(Defect::pcie_narrow) ? 4 : device.model().pcie_width);
  });
}

Status nvmlDeviceGetMaxPcieLinkWidth(Handle handle, unsigned* lanes) {
  return device_call({__func__}, handle, [&](const Device&) { return store_result(lanes, 16); });
}

Status nvmlDeviceGetFieldValues(Handle handle, int count, FieldValue* values) {
  if (values == nullptr || count <= 0) return Status::invalid_argument;
  const std::span fields(values, static_cast<std::size_t>(count));
  return device_call({__func__, batch_cost(fields)}, handle, [&](const Device& device) {
    for (FieldValue& field : fields) {
      const std::optional<double> value = field_value(device, field.id, field.scope);
      const bool narrow = field.id == field_power_instant || field.id == field_power_average ||
                          field.id == field_memory_temperature || field.id == field_link_count;
      field.unix_us = static_cast<std::int64_t>(os::unix_time() * 1e6);
      field.latency_us = 0;
      field.status = value ? Status::success : Status::not_supported;
      field.type = narrow ? ValueType::u32 : ValueType::u64;
      // The rest of the union is whatever was there, so a client must decode by type.
      field.bits = static_cast<std::uint64_t>(value.value_or(0)) | (narrow ? 0xDEADULL << 32U : 0);
    }
    return Status::success;
  });
}

}  // extern "C"

}  // namespace gwatt::nvml

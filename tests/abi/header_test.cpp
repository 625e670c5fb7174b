// gwatt's and the simulator's declarations against NVIDIA's own header.

#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <type_traits>

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "abi.hpp"
#include "lib/model/throttle.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace gwatt::nvml {
namespace {

#define EXPECT_SIZE(Ours, Theirs) EXPECT_EQ(sizeof(Ours), sizeof(Theirs))
#define EXPECT_MEMBER(Ours, ours, Theirs, theirs)            \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  EXPECT_EQ(sizeof(Ours::ours), sizeof(Theirs::theirs))
#define EXPECT_SAME(ours, theirs) \
  EXPECT_EQ(static_cast<std::uint64_t>(ours), static_cast<std::uint64_t>(theirs))

template <class Type>
constexpr bool is_complete = requires { sizeof(Type); };

// What the calling convention sees of an argument: its size, and that of what it points to.
template <class Type>
std::string shape() {
  if constexpr (std::is_same_v<Type, GpmMetrics> || std::is_same_v<Type, nvmlGpmMetricsGet_t>) {
    return "metrics";  // Ours is larger on purpose.
  } else if constexpr (std::is_pointer_v<Type>) {
    return "*" + shape<std::remove_const_t<std::remove_pointer_t<Type>>>();
  } else if constexpr (is_complete<Type>) {
    return (std::is_class_v<Type> ? "struct" : "int") + std::to_string(sizeof(Type));
  } else {
    return "opaque";
  }
}

template <class Function>
struct Signature;

template <class Result, class... Arguments>
struct Signature<Result(Arguments...)> {
  static std::string text() { return (shape<Result>() + ... + (" " + shape<Arguments>())); }
};

TEST(NvidiaHeader, HasEveryFunctionWithTheSameArguments){
#define EXPECT_SIGNATURE(name, ...) \
  EXPECT_EQ(Signature<Status(__VA_ARGS__)>::text(), Signature<decltype(::name)>::text()) << #name;
    GWATT_NVML_FUNCTIONS(EXPECT_SIGNATURE) GWATT_NVML_CONTROL_FUNCTIONS(EXPECT_SIGNATURE)
        GWATT_OTHER_NVML_FUNCTIONS(EXPECT_SIGNATURE)}

TEST(NvidiaHeader, HasTheSameLayouts) {
  EXPECT_SIZE(MemoryV1, nvmlMemory_t);
  EXPECT_MEMBER(MemoryV1, total, nvmlMemory_t, total);
  EXPECT_MEMBER(MemoryV1, free, nvmlMemory_t, free);
  EXPECT_MEMBER(MemoryV1, used, nvmlMemory_t, used);
  EXPECT_SIZE(MemoryV2, nvmlMemory_v2_t);
  EXPECT_MEMBER(MemoryV2, version, nvmlMemory_v2_t, version);
  EXPECT_MEMBER(MemoryV2, total, nvmlMemory_v2_t, total);
  EXPECT_MEMBER(MemoryV2, reserved, nvmlMemory_v2_t, reserved);
  EXPECT_MEMBER(MemoryV2, free, nvmlMemory_v2_t, free);
  EXPECT_MEMBER(MemoryV2, used, nvmlMemory_v2_t, used);
  EXPECT_SIZE(Bar1Memory, nvmlBAR1Memory_t);
  EXPECT_MEMBER(Bar1Memory, total, nvmlBAR1Memory_t, bar1Total);
  EXPECT_MEMBER(Bar1Memory, free, nvmlBAR1Memory_t, bar1Free);
  EXPECT_MEMBER(Bar1Memory, used, nvmlBAR1Memory_t, bar1Used);
  EXPECT_SIZE(Utilization, nvmlUtilization_t);
  EXPECT_MEMBER(Utilization, gpu, nvmlUtilization_t, gpu);
  EXPECT_MEMBER(Utilization, memory, nvmlUtilization_t, memory);
  EXPECT_SIZE(Temperature, nvmlTemperature_t);
  EXPECT_MEMBER(Temperature, version, nvmlTemperature_t, version);
  EXPECT_MEMBER(Temperature, sensor, nvmlTemperature_t, sensorType);
  EXPECT_MEMBER(Temperature, celsius, nvmlTemperature_t, temperature);
  EXPECT_SIZE(PciInfo, nvmlPciInfo_t);
  EXPECT_MEMBER(PciInfo, domain, nvmlPciInfo_t, domain);
  EXPECT_MEMBER(PciInfo, bus, nvmlPciInfo_t, bus);
  EXPECT_MEMBER(PciInfo, device, nvmlPciInfo_t, device);
  EXPECT_MEMBER(PciInfo, device_id, nvmlPciInfo_t, pciDeviceId);
  EXPECT_MEMBER(PciInfo, bus_id, nvmlPciInfo_t, busId);
  EXPECT_SIZE(ProcessV1, nvmlProcessInfo_v1_t);
  EXPECT_MEMBER(ProcessV1, pid, nvmlProcessInfo_v1_t, pid);
  EXPECT_MEMBER(ProcessV1, memory, nvmlProcessInfo_v1_t, usedGpuMemory);
  EXPECT_SIZE(ProcessV2, nvmlProcessInfo_v2_t);
  EXPECT_MEMBER(ProcessV2, pid, nvmlProcessInfo_v2_t, pid);
  EXPECT_MEMBER(ProcessV2, memory, nvmlProcessInfo_v2_t, usedGpuMemory);
  EXPECT_MEMBER(ProcessV2, gpu_instance, nvmlProcessInfo_v2_t, gpuInstanceId);
  EXPECT_MEMBER(ProcessV2, compute_instance, nvmlProcessInfo_v2_t, computeInstanceId);
  EXPECT_SIZE(ProcessSample, nvmlProcessUtilizationSample_t);
  EXPECT_MEMBER(ProcessSample, pid, nvmlProcessUtilizationSample_t, pid);
  EXPECT_MEMBER(ProcessSample, unix_us, nvmlProcessUtilizationSample_t, timeStamp);
  EXPECT_MEMBER(ProcessSample, sm, nvmlProcessUtilizationSample_t, smUtil);
  EXPECT_MEMBER(ProcessSample, memory, nvmlProcessUtilizationSample_t, memUtil);
  EXPECT_MEMBER(ProcessSample, encoder, nvmlProcessUtilizationSample_t, encUtil);
  EXPECT_MEMBER(ProcessSample, decoder, nvmlProcessUtilizationSample_t, decUtil);
  EXPECT_SIZE(FieldValue, nvmlFieldValue_t);
  EXPECT_MEMBER(FieldValue, id, nvmlFieldValue_t, fieldId);
  EXPECT_MEMBER(FieldValue, scope, nvmlFieldValue_t, scopeId);
  EXPECT_MEMBER(FieldValue, unix_us, nvmlFieldValue_t, timestamp);
  EXPECT_MEMBER(FieldValue, type, nvmlFieldValue_t, valueType);
  EXPECT_MEMBER(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
  EXPECT_MEMBER(FieldValue, bits, nvmlFieldValue_t, value);
  EXPECT_SIZE(DeviceAttributes, nvmlDeviceAttributes_t);
  EXPECT_MEMBER(DeviceAttributes, sm_count, nvmlDeviceAttributes_t, multiprocessorCount);
  EXPECT_MEMBER(DeviceAttributes, gpu_slices, nvmlDeviceAttributes_t, gpuInstanceSliceCount);
  EXPECT_MEMBER(DeviceAttributes, memory_mib, nvmlDeviceAttributes_t, memorySizeMB);
  EXPECT_SIZE(EventData, nvmlEventData_t);
  EXPECT_MEMBER(EventData, type, nvmlEventData_t, eventType);
  EXPECT_MEMBER(EventData, data, nvmlEventData_t, eventData);
  EXPECT_MEMBER(EventData, gpu_instance, nvmlEventData_t, gpuInstanceId);
  EXPECT_MEMBER(MarginTemperature, celsius, nvmlMarginTemperature_t, marginTemperature);
  EXPECT_MEMBER(SramStatus, threshold_exceeded, nvmlEccSramErrorStatus_t, bThresholdExceeded);
  EXPECT_MEMBER(RepairStatus, channel_pending, nvmlRepairStatus_t, bChannelRepairPending);
  EXPECT_MEMBER(RepairStatus, tpc_pending, nvmlRepairStatus_t, bTpcRepairPending);
  EXPECT_MEMBER(FabricInfo, status, nvmlGpuFabricInfoV_t, status);
  EXPECT_MEMBER(FabricInfo, state, nvmlGpuFabricInfoV_t, state);
  EXPECT_MEMBER(FabricInfo, health_mask, nvmlGpuFabricInfoV_t, healthMask);
  EXPECT_MEMBER(FabricInfo, health_mask, nvmlGpuFabricInfo_v2_t, healthMask);
  EXPECT_MEMBER(FabricInfo, summary, nvmlGpuFabricInfoV_t, healthSummary);
  EXPECT_SIZE(GpmSupport, nvmlGpmSupport_t);
  EXPECT_MEMBER(GpmSupport, version, nvmlGpmSupport_t, version);
  EXPECT_MEMBER(GpmSupport, supported, nvmlGpmSupport_t, isSupportedDevice);
  EXPECT_SIZE(GpmMetric, nvmlGpmMetric_t);
  EXPECT_MEMBER(GpmMetric, id, nvmlGpmMetric_t, metricId);
  EXPECT_MEMBER(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
  EXPECT_MEMBER(GpmMetric, value, nvmlGpmMetric_t, value);
  EXPECT_MEMBER(GpmMetrics, count, nvmlGpmMetricsGet_t, numMetrics);
  EXPECT_EQ(offsetof(GpmMetrics, earlier), offsetof(nvmlGpmMetricsGet_t, sample1));
  EXPECT_EQ(offsetof(GpmMetrics, later), offsetof(nvmlGpmMetricsGet_t, sample2));
  EXPECT_EQ(offsetof(GpmMetrics, metrics), offsetof(nvmlGpmMetricsGet_t, metrics));
  EXPECT_GE(sizeof(GpmMetrics), sizeof(nvmlGpmMetricsGet_t));
  EXPECT_SIZE(ProcessEarly535, nvmlProcessDetail_v1_t);  // Where the fifth member went.
}

TEST(NvidiaHeader, HasTheSameStatuses) {
  EXPECT_SAME(Status::success, NVML_SUCCESS);
  EXPECT_SAME(Status::uninitialized, NVML_ERROR_UNINITIALIZED);
  EXPECT_SAME(Status::invalid_argument, NVML_ERROR_INVALID_ARGUMENT);
  EXPECT_SAME(Status::not_supported, NVML_ERROR_NOT_SUPPORTED);
  EXPECT_SAME(Status::no_permission, NVML_ERROR_NO_PERMISSION);
  EXPECT_SAME(Status::not_found, NVML_ERROR_NOT_FOUND);
  EXPECT_SAME(Status::insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT_SAME(Status::driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
  EXPECT_SAME(Status::timeout, NVML_ERROR_TIMEOUT);
  EXPECT_SAME(Status::function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND);
  EXPECT_SAME(Status::gpu_is_lost, NVML_ERROR_GPU_IS_LOST);
  EXPECT_SAME(Status::reset_required, NVML_ERROR_RESET_REQUIRED);
  EXPECT_SAME(Status::insufficient_power, NVML_ERROR_INSUFFICIENT_POWER);
  EXPECT_SAME(Status::irq_issue, NVML_ERROR_IRQ_ISSUE);
  EXPECT_SAME(Status::operating_system, NVML_ERROR_OPERATING_SYSTEM);
  EXPECT_SAME(Status::version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
  EXPECT_SAME(Status::no_data, NVML_ERROR_NO_DATA);
  EXPECT_SAME(Status::argument_version_mismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
  EXPECT_SAME(Status::deprecated, NVML_ERROR_DEPRECATED);
  EXPECT_SAME(Status::not_ready, NVML_ERROR_NOT_READY);
  EXPECT_SAME(Status::gpu_not_found, NVML_ERROR_GPU_NOT_FOUND);
  EXPECT_SAME(Status::unknown, NVML_ERROR_UNKNOWN);
}

TEST(NvidiaHeader, HasTheSameConstants) {
  EXPECT_SAME(struct_version<MemoryV2>(2), nvmlMemory_v2);
  EXPECT_SAME(struct_version<Temperature>(1), nvmlTemperature_v1);
  EXPECT_SAME(ValueType::f64, NVML_VALUE_TYPE_DOUBLE);
  EXPECT_SAME(ValueType::u32, NVML_VALUE_TYPE_UNSIGNED_INT);
  EXPECT_SAME(ValueType::ulong, NVML_VALUE_TYPE_UNSIGNED_LONG);
  EXPECT_SAME(ValueType::u64, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
  EXPECT_SAME(ValueType::i64, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
  EXPECT_SAME(ValueType::i32, NVML_VALUE_TYPE_SIGNED_INT);
  EXPECT_SAME(ValueType::u16, NVML_VALUE_TYPE_UNSIGNED_SHORT);
  EXPECT_SAME(no_u64, NVML_VALUE_NOT_AVAILABLE);
  EXPECT_SAME(text_size, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
  EXPECT_SAME(text_size, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
  EXPECT_SAME(temperature_gpu, NVML_TEMPERATURE_GPU);
  EXPECT_SAME(clock_graphics, NVML_CLOCK_GRAPHICS);
  EXPECT_SAME(clock_sm, NVML_CLOCK_SM);
  EXPECT_SAME(clock_memory, NVML_CLOCK_MEM);
  EXPECT_SAME(clock_video, NVML_CLOCK_VIDEO);
  EXPECT_SAME(pcie_tx, NVML_PCIE_UTIL_TX_BYTES);
  EXPECT_SAME(pcie_rx, NVML_PCIE_UTIL_RX_BYTES);
  EXPECT_SAME(ecc_corrected, NVML_MEMORY_ERROR_TYPE_CORRECTED);
  EXPECT_SAME(ecc_uncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
  EXPECT_SAME(ecc_volatile, NVML_VOLATILE_ECC);
  EXPECT_SAME(perf_state_unknown, NVML_PSTATE_UNKNOWN);
  EXPECT_SAME(power_scope_gpu, NVML_POWER_SCOPE_GPU);
  EXPECT_SAME(power_scope_module, NVML_POWER_SCOPE_MODULE);
  EXPECT_SAME(event_xid, nvmlEventTypeXidCriticalError);
  EXPECT_SAME(gpm_version, NVML_GPM_METRICS_GET_VERSION);
  EXPECT_SAME(gpm_version, NVML_GPM_SUPPORT_VERSION);
  EXPECT_SAME(gpm_sm, NVML_GPM_METRIC_SM_UTIL);
  EXPECT_SAME(gpm_occupancy, NVML_GPM_METRIC_SM_OCCUPANCY);
  EXPECT_SAME(gpm_tensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
  EXPECT_SAME(gpm_dram, NVML_GPM_METRIC_DRAM_BW_UTIL);
  EXPECT_SAME(field_power_cap_ns, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP);
  EXPECT_SAME(field_sync_boost_ns, NVML_FI_DEV_CLOCKS_EVENT_REASON_SYNC_BOOST);
  EXPECT_SAME(field_slowdown_ns, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN);
  EXPECT_SAME(field_slowdown_ns + 1, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN);
  EXPECT_SAME(field_slowdown_ns + 2, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN);
  EXPECT_SAME(field_memory_temperature, NVML_FI_DEV_MEMORY_TEMP);
  EXPECT_SAME(field_nvlink_tx_kib, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
  EXPECT_SAME(field_nvlink_rx_kib, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
  EXPECT_SAME(field_power_instant, NVML_FI_DEV_POWER_INSTANT);
}

TEST(NvidiaHeader, HasTheSameConstantsOfHealth) {
  EXPECT_SAME(struct_version<MarginTemperature>(1), nvmlMarginTemperature_v1);
  EXPECT_SAME(struct_version<SramStatus>(1), nvmlEccSramErrorStatus_v1);
  EXPECT_SAME(struct_version<RepairStatus>(1), nvmlRepairStatus_v1);
  EXPECT_SAME(struct_version<FabricInfo>(3), nvmlGpuFabricInfo_v3);
  EXPECT_SAME(fabric_info_v2, nvmlGpuFabricInfo_v2);
  EXPECT_SAME(ecc_aggregate, NVML_AGGREGATE_ECC);
  EXPECT_SAME(event_unavailable, nvmlEventTypeGpuUnavailableError);
  EXPECT_SAME(event_recovery, nvmlEventTypeGpuRecoveryAction);
  EXPECT_SAME(fabric_not_started, NVML_GPU_FABRIC_STATE_NOT_STARTED);
  EXPECT_SAME(fabric_in_progress, NVML_GPU_FABRIC_STATE_IN_PROGRESS);
  EXPECT_SAME(fabric_completed, NVML_GPU_FABRIC_STATE_COMPLETED);
  EXPECT_SAME(fabric_healthy, NVML_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY);
  EXPECT_SAME(fabric_unhealthy, NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY);
  EXPECT_SAME(fabric_limited, NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY);
  EXPECT_SAME(fabric_degraded_shift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW);
  EXPECT_SAME(fabric_bad_route_shift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
  EXPECT_SAME(field_thermal_ns, NVML_FI_DEV_PERF_POLICY_THERMAL);
  EXPECT_SAME(field_retired_corrected, NVML_FI_DEV_RETIRED_SBE);
  EXPECT_SAME(field_retired_uncorrected, NVML_FI_DEV_RETIRED_DBE);
  EXPECT_SAME(field_retired_pending, NVML_FI_DEV_RETIRED_PENDING);
  EXPECT_SAME(field_link_count, NVML_FI_DEV_NVLINK_LINK_COUNT);
  EXPECT_SAME(field_link_state, NVML_FI_DEV_NVLINK_GET_STATE);
  EXPECT_SAME(field_link_recoveries, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
  EXPECT_SAME(field_link_crc, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
  EXPECT_SAME(field_link_failed_recoveries, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
  EXPECT_SAME(field_pcie_corrected, NVML_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS);
  EXPECT_SAME(field_pcie_nonfatal, NVML_FI_DEV_PCIE_COUNT_NON_FATAL_ERROR);
  EXPECT_SAME(field_pcie_fatal, NVML_FI_DEV_PCIE_COUNT_FATAL_ERROR);
  EXPECT_SAME(field_recovery_action, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
}

TEST(NvidiaHeader, HasTheSameThrottleBits) {
  const auto name = [](std::uint64_t bit) { return throttle_names(throttle_value(bit)).at(0); };
  EXPECT_SAME(idle_bit, nvmlClocksEventReasonGpuIdle);
  EXPECT_EQ(name(nvmlClocksEventReasonApplicationsClocksSetting), "clock_setting");
  EXPECT_EQ(name(nvmlClocksEventReasonSwPowerCap), "power_cap");
  EXPECT_EQ(name(nvmlClocksThrottleReasonHwSlowdown), "hw_slowdown");
  EXPECT_EQ(name(nvmlClocksEventReasonSyncBoost), "sync_boost");
  EXPECT_EQ(name(nvmlClocksEventReasonSwThermalSlowdown), "sw_thermal");
  EXPECT_EQ(name(nvmlClocksThrottleReasonHwThermalSlowdown), "hw_thermal");
  EXPECT_EQ(name(nvmlClocksThrottleReasonHwPowerBrakeSlowdown), "power_brake");
  EXPECT_EQ(name(nvmlClocksEventReasonDisplayClockSetting), "display_clock");
}

}  // namespace
}  // namespace gwatt::nvml

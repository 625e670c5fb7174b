// The part of NVML's binary interface that gwatt uses, so that building needs no NVIDIA package.
// tests/abi compares every size, offset, constant and signature with NVIDIA's header.
#pragma once

#include <array>
#include <cstdint>

namespace gwatt::nvml {

enum class Status : int {  // NOLINT(performance-enum-size): the ABI fixes the size.
  success = 0,
  uninitialized = 1,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  insufficient_power = 8,
  driver_not_loaded = 9,
  timeout = 10,
  irq_issue = 11,
  function_not_found = 13,
  gpu_is_lost = 15,
  reset_required = 16,
  operating_system = 17,
  version_mismatch = 18,
  no_data = 21,
  argument_version_mismatch = 25,
  deprecated = 26,
  not_ready = 27,
  gpu_not_found = 28,
  unknown = 999,
};

using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using GpmSample = struct OpaqueGpmSample*;

/// NVML uses these values for "not available".
inline constexpr unsigned no_u32 = ~0U;
inline constexpr std::uint64_t no_u64 = ~std::uint64_t{0};

template <class Struct>
constexpr unsigned struct_version(unsigned version) {
  return static_cast<unsigned>(sizeof(Struct)) | (version << 24U);
}

struct MemoryV1 {
  std::uint64_t total, free, used;  // `used` includes the driver's reserve.
};

struct MemoryV2 {
  unsigned version;
  std::uint64_t total, reserved, free, used;
};

struct Utilization {
  unsigned gpu, memory;
};

struct Temperature {
  unsigned version, sensor;
  int celsius;
};

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

struct ProcessV1 {
  unsigned pid;
  std::uint64_t memory;
};

struct ProcessV2 {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

/// The `_v3` process calls of drivers 535.43 to 535.86 write this instead of ProcessV2.
struct ProcessEarly535 {
  ProcessV2 process;
  std::uint64_t protected_memory;
};

struct ProcessSample {
  unsigned pid;
  std::uint64_t unix_us;
  unsigned sm, memory, encoder, decoder;
};

enum class ValueType : unsigned {  // NOLINT(performance-enum-size): the ABI fixes the size.
  f64,
  u32,
  ulong,
  u64,
  i64,
  i32,
  u16
};

struct FieldValue {
  unsigned id, scope;
  std::int64_t unix_us, latency_us;
  ValueType type;
  Status status;
  std::uint64_t bits;  // NVIDIA's header has a union here, and `type` says which bytes are valid.
};

struct DeviceAttributes {
  unsigned sm_count, copy_engines, decoders, encoders, jpeg_engines, optical_flow_engines;
  unsigned gpu_slices, compute_slices;
  std::uint64_t memory_mib;
};

struct EventData {
  Handle device;
  std::uint64_t type, data;
  unsigned gpu_instance, compute_instance;
};

struct MarginTemperature {
  unsigned version;
  int celsius;
};

struct SramStatus {
  unsigned version;
  std::array<std::uint64_t, 11> counts;
  unsigned threshold_exceeded;
};

struct RepairStatus {
  unsigned version, channel_pending, tpc_pending;
};

struct UnrepairableMemory {
  unsigned is_unrepairable;
};

/// This is version 3. Version 2 ends before `summary`.
struct FabricInfo {
  unsigned version;
  std::array<unsigned char, 16> cluster;
  Status status;
  unsigned clique;
  unsigned char state;
  unsigned health_mask;
  unsigned char summary;
};

inline constexpr unsigned fabric_info_v2 = 36 | 2U << 24U;

struct GpmSupport {
  unsigned version, supported;
};

struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  std::array<const char*, 3> names;
};

struct GpmMetrics {
  unsigned version, count;
  GpmSample earlier, later;
  // The array in NVIDIA's header grows from release to release.
  std::array<GpmMetric, 1024> metrics;
};

inline constexpr unsigned text_size = 96;
inline constexpr unsigned temperature_gpu = 0;
inline constexpr unsigned clock_graphics = 0, clock_sm = 1, clock_memory = 2, clock_video = 3;
inline constexpr unsigned pcie_tx = 0, pcie_rx = 1;
inline constexpr unsigned ecc_corrected = 0, ecc_uncorrected = 1, ecc_volatile = 0,
                          ecc_aggregate = 1;
inline constexpr unsigned perf_state_unknown = 32;
inline constexpr unsigned power_scope_gpu = 0, power_scope_module = 1;
inline constexpr unsigned all_links = no_u32;
inline constexpr std::uint64_t event_xid = 0x8, event_unavailable = 0x4000, event_recovery = 0x8000;
inline constexpr unsigned fabric_not_started = 1, fabric_in_progress = 2, fabric_completed = 3;
inline constexpr unsigned fabric_healthy = 1, fabric_unhealthy = 2, fabric_limited = 3;
/// Each of these two conditions has two bits of the health mask, which are 1 if it holds.
inline constexpr unsigned fabric_degraded_shift = 0, fabric_bad_route_shift = 4;
inline constexpr unsigned max_links = 256;  ///< NVIDIA's own limit grows from release to release.
inline constexpr unsigned gpm_version = 1;
inline constexpr unsigned gpm_sm = 2, gpm_occupancy = 3, gpm_tensor = 5, gpm_dram = 10;

inline constexpr unsigned field_power_cap_ns = 74, field_thermal_ns = 75, field_sync_boost_ns = 76;
inline constexpr unsigned field_memory_temperature = 82;
inline constexpr unsigned field_nvlink_tx_kib = 138, field_nvlink_rx_kib = 139;
inline constexpr unsigned field_power_instant = 186;
inline constexpr unsigned field_retired_corrected = 29, field_retired_uncorrected = 30,
                          field_retired_pending = 31;
inline constexpr unsigned field_link_count = 91, field_link_state = 165;
inline constexpr unsigned field_link_recoveries = 162, field_link_crc = 163,
                          field_link_failed_recoveries = 214;
inline constexpr unsigned field_pcie_corrected = 173, field_pcie_nonfatal = 179,
                          field_pcie_fatal = 180;
inline constexpr unsigned field_recovery_action = 230;
/// This is the first of three fields: software thermal, hardware thermal and power brake. Their ids
/// changed in driver 580.82.
inline constexpr unsigned field_slowdown_ns = 269, field_slowdown_ns_before_580_82 = 251;

// clang-format off
#define GWATT_NVML_FUNCTIONS(X) \
  X(nvmlInit_v2) \
  X(nvmlSystemGetDriverVersion, char*, unsigned) \
  X(nvmlSystemGetCudaDriverVersion, int*) \
  X(nvmlDeviceGetCount_v2, unsigned*) \
  X(nvmlDeviceGetHandleByIndex_v2, unsigned, Handle*) \
  X(nvmlDeviceGetHandleByUUID, const char*, Handle*) \
  X(nvmlDeviceGetName, Handle, char*, unsigned) \
  X(nvmlDeviceGetUUID, Handle, char*, unsigned) \
  X(nvmlDeviceGetPciInfo_v3, Handle, PciInfo*) \
  X(nvmlDeviceGetCudaComputeCapability, Handle, int*, int*) \
  X(nvmlDeviceGetUtilizationRates, Handle, Utilization*) \
  X(nvmlDeviceGetEncoderUtilization, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetDecoderUtilization, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetMemoryInfo, Handle, MemoryV1*) \
  X(nvmlDeviceGetMemoryInfo_v2, Handle, MemoryV2*) \
  X(nvmlDeviceGetTemperature, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetTemperatureV, Handle, Temperature*) \
  X(nvmlDeviceGetFanSpeed, Handle, unsigned*) \
  X(nvmlDeviceGetPowerUsage, Handle, unsigned*) \
  X(nvmlDeviceGetEnforcedPowerLimit, Handle, unsigned*) \
  X(nvmlDeviceGetPowerManagementLimit, Handle, unsigned*) \
  X(nvmlDeviceGetTotalEnergyConsumption, Handle, std::uint64_t*) \
  X(nvmlDeviceGetClockInfo, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetMaxClockInfo, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetPerformanceState, Handle, unsigned*) \
  X(nvmlDeviceGetCurrentClocksEventReasons, Handle, std::uint64_t*) \
  X(nvmlDeviceGetCurrentClocksThrottleReasons, Handle, std::uint64_t*) \
  X(nvmlDeviceGetPcieThroughput, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetCurrPcieLinkGeneration, Handle, unsigned*) \
  X(nvmlDeviceGetMaxPcieLinkGeneration, Handle, unsigned*) \
  X(nvmlDeviceGetCurrPcieLinkWidth, Handle, unsigned*) \
  X(nvmlDeviceGetMaxPcieLinkWidth, Handle, unsigned*) \
  X(nvmlDeviceGetPcieReplayCounter, Handle, unsigned*) \
  X(nvmlDeviceGetRemappedRows, Handle, unsigned*, unsigned*, unsigned*, unsigned*) \
  X(nvmlDeviceGetTotalEccErrors, Handle, unsigned, unsigned, std::uint64_t*) \
  X(nvmlDeviceGetSramEccErrorStatus, Handle, SramStatus*) \
  X(nvmlDeviceGetRepairStatus, Handle, RepairStatus*) \
  X(nvmlDeviceGetUnrepairableMemoryFlag_v1, Handle, UnrepairableMemory*) \
  X(nvmlDeviceGetGpuFabricInfoV, Handle, FabricInfo*) \
  X(nvmlDeviceGetNvLinkState, Handle, unsigned, unsigned*) \
  X(nvmlDeviceGetMarginTemperature, Handle, MarginTemperature*) \
  X(nvmlDeviceGetComputeMode, Handle, unsigned*) \
  X(nvmlDeviceGetPersistenceMode, Handle, unsigned*) \
  X(nvmlDeviceGetFieldValues, Handle, int, FieldValue*) \
  X(nvmlDeviceGetComputeRunningProcesses, Handle, unsigned*, ProcessV1*) \
  X(nvmlDeviceGetComputeRunningProcesses_v2, Handle, unsigned*, ProcessV2*) \
  X(nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, ProcessV2*) \
  X(nvmlDeviceGetGraphicsRunningProcesses, Handle, unsigned*, ProcessV1*) \
  X(nvmlDeviceGetGraphicsRunningProcesses_v2, Handle, unsigned*, ProcessV2*) \
  X(nvmlDeviceGetGraphicsRunningProcesses_v3, Handle, unsigned*, ProcessV2*) \
  X(nvmlDeviceGetMPSComputeRunningProcesses, Handle, unsigned*, ProcessV1*) \
  X(nvmlDeviceGetMPSComputeRunningProcesses_v2, Handle, unsigned*, ProcessV2*) \
  X(nvmlDeviceGetMPSComputeRunningProcesses_v3, Handle, unsigned*, ProcessV2*) \
  X(nvmlDeviceGetProcessUtilization, Handle, ProcessSample*, unsigned*, std::uint64_t) \
  X(nvmlDeviceGetMigMode, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetMaxMigDeviceCount, Handle, unsigned*) \
  X(nvmlDeviceGetMigDeviceHandleByIndex, Handle, unsigned, Handle*) \
  X(nvmlDeviceGetGpuInstanceId, Handle, unsigned*) \
  X(nvmlDeviceGetComputeInstanceId, Handle, unsigned*) \
  X(nvmlDeviceGetAttributes_v2, Handle, DeviceAttributes*) \
  X(nvmlEventSetCreate, EventSet*) \
  X(nvmlEventSetFree, EventSet) \
  X(nvmlDeviceRegisterEvents, Handle, std::uint64_t, EventSet) \
  X(nvmlEventSetWait_v2, EventSet, EventData*, unsigned) \
  X(nvmlGpmQueryDeviceSupport, Handle, GpmSupport*) \
  X(nvmlGpmSampleAlloc, GpmSample*) \
  X(nvmlGpmSampleFree, GpmSample) \
  X(nvmlGpmSampleGet, Handle, GpmSample) \
  X(nvmlGpmMigSampleGet, Handle, unsigned, GpmSample) \
  X(nvmlGpmMetricsGet, GpmMetrics*)

/// Only gwatt-guard looks these up.
#define GWATT_NVML_CONTROL_FUNCTIONS(X) \
  X(nvmlDeviceGetPowerManagementLimitConstraints, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceSetPowerManagementLimit, Handle, unsigned) \
  X(nvmlDeviceGetSupportedMemoryClocks, Handle, unsigned*, unsigned*) \
  X(nvmlDeviceGetSupportedGraphicsClocks, Handle, unsigned, unsigned*, unsigned*) \
  X(nvmlDeviceSetGpuLockedClocks, Handle, unsigned, unsigned) \
  X(nvmlDeviceResetGpuLockedClocks, Handle) \
  X(nvmlDeviceSetMemoryLockedClocks, Handle, unsigned, unsigned) \
  X(nvmlDeviceResetMemoryLockedClocks, Handle)

/// Only gwatt's simulator exports these. They give the user and command of a simulated process, and
/// the error in GWATT_SIM, if there is one.
#define GWATT_SIMULATOR_FUNCTIONS(X) \
  X(gwattSimDescribeProcess, unsigned, char*, char*, unsigned) \
  X(gwattSimDescribeMistake, char*, unsigned)
// clang-format on

}  // namespace gwatt::nvml

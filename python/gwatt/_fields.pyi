# `gwatt fields --python-stub` writes this file.

class HostFields:
    cpu_util: float | None  # %
    cpu_count: float | None
    load_1: float | None
    load_5: float | None
    load_15: float | None
    ram_used: float | None  # MiB
    ram_total: float | None  # MiB
    cpu_power: float | None  # W
    dram_power: float | None  # W
    board_power: float | None  # W
    board: str | None
    l4t_release: str | None
    power_mode: str | None
    overcurrent_events: float | None
    swap_used: float | None  # MiB
    swap_total: float | None  # MiB

class GpuFields:
    gpu: int | None
    name: str | None
    vendor: str | None
    state: str | None
    health: str | None
    health_action: str | None
    health_reason: str | None
    uuid: str | None
    pci_address: str | None
    driver: str | None
    cuda_version: str | None
    compute_capability: str | None
    gpu_util: float | None  # %
    gpu_util_method: str | None
    mem_util: float | None  # %
    enc_util: float | None  # %
    dec_util: float | None  # %
    sm_activity: float | None  # %
    sm_occupancy: float | None  # %
    tensor_activity: float | None  # %
    mem_bandwidth_util: float | None  # %
    mem_used: float | None  # MiB
    mem_free: float | None  # MiB
    mem_reserved: float | None  # MiB
    mem_total: float | None  # MiB
    mem_unattributed: float | None  # MiB
    mem_scope: str | None
    process_list: str | None
    gtt_used: float | None  # MiB
    gtt_total: float | None  # MiB
    temp: float | None  # °C
    hotspot_temp: float | None  # °C
    mem_temp: float | None  # °C
    temp_margin: float | None  # °C
    fan_speed: float | None  # %
    fan_rpm: float | None  # rpm
    power: float | None  # W
    power_mean: float | None  # W
    power_limit: float | None  # W
    power_scope: str | None
    module_power: float | None  # W
    energy: float | None  # J
    gpu_clock: float | None  # MHz
    gpu_clock_max: float | None  # MHz
    gpu_clock_floor: float | None  # MHz
    gpu_clock_cap: float | None  # MHz
    mem_clock: float | None  # MHz
    mem_clock_max: float | None  # MHz
    mem_clock_cap: float | None  # MHz
    video_clock: float | None  # MHz
    perf_state: str | None
    throttle: list[str] | None
    power_cap_time: float | None  # s
    sync_boost_time: float | None  # s
    sw_thermal_time: float | None  # s
    hw_thermal_time: float | None  # s
    power_brake_time: float | None  # s
    pci_tx: float | None  # KB/s
    pci_rx: float | None  # KB/s
    pcie_gen: float | None
    pcie_gen_max: float | None
    pcie_width: float | None
    pcie_width_max: float | None
    pcie_replays: float | None
    pcie_corrected: float | None
    pcie_nonfatal: float | None
    pcie_fatal: float | None
    nvlink_tx: float | None  # KiB/s
    nvlink_rx: float | None  # KiB/s
    nvlink_count: float | None
    nvlink_active: float | None
    nvlink_errors: float | None
    nvlink_crc_errors: float | None
    fabric_state: str | None
    ecc_corrected: float | None
    ecc_uncorrected: float | None
    ecc_corrected_lifetime: float | None
    ecc_uncorrected_lifetime: float | None
    retired_pages: float | None
    remapped_corrected: float | None
    remapped_uncorrected: float | None
    remap_pending: float | None
    remap_failure: float | None
    repair_pending: float | None
    repair_failure: float | None
    sram_threshold_exceeded: float | None
    recovery_action: str | None
    xid_count: float | None
    last_xid: int | None
    compute_mode: str | None
    persistence_mode: str | None
    mig_mode: str | None
    partition_mode: str | None

class MigFields:
    mig: int | None
    name: str | None
    uuid: str | None
    gpu_instance: int | None
    compute_instance: int | None
    sm_count: float | None
    mem_used: float | None  # MiB
    mem_total: float | None  # MiB
    sm_activity: float | None  # %

class ProcessFields:
    pid: int | None
    user: str | None
    command: str | None
    type: str | None
    mem_used: float | None  # MiB
    gpu_util: float | None  # %
    mem_util: float | None  # %
    enc_util: float | None  # %
    dec_util: float | None  # %
    gpu_instance: int | None
    compute_instance: int | None
    gtt_used: float | None  # MiB
    cpu_util: float | None  # %
    ram_used: float | None  # MiB
    age: float | None  # s
    container: str | None
    pod: str | None
    namespace: str | None
    job: str | None

class RailFields:
    name: str | None
    scope: str | None
    power: float | None  # W
    energy: float | None  # J
    voltage: float | None  # V
    current: float | None  # A

class SensorFields:
    name: str | None
    temp: float | None  # °C

class CoreFields:
    core: int | None
    state: str | None
    util: float | None  # %
    clock: float | None  # MHz

class EngineFields:
    name: str | None
    state: str | None
    util: float | None  # %
    clock: float | None  # MHz

class EventFields:
    time: float | None  # s
    gpu: int | None
    xid: int | None

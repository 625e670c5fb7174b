/* The field tables: X(name, unit, kind, help). Every name, unit and description that gwatt prints
 * comes from here. A name that is a C++ keyword has an underscore in the code alone. */
#ifndef GWATT_FIELD_TABLES_H
#define GWATT_FIELD_TABLES_H

// clang-format off
#define GWATT_HOST_FIELDS(X) \
  X(cpu_util, "%", gauge, "Share of all CPUs' time spent busy since the last sample") \
  X(cpu_count, "", gauge, "Logical CPUs online") \
  X(load_1, "", gauge, "Load average over 1 minute") \
  X(load_5, "", gauge, "Load average over 5 minutes") \
  X(load_15, "", gauge, "Load average over 15 minutes") \
  X(ram_used, "MiB", gauge, "RAM that programs cannot get without swapping (total less available)") \
  X(ram_total, "MiB", gauge, "RAM that the kernel manages") \
  X(cpu_power, "W", gauge, "Power of all CPU sockets, from RAPL (which needs root) or Grace's meters") \
  X(dram_power, "W", gauge, "Power of the RAM, from RAPL") \
  X(board_power, "W", gauge, "Power of the whole board, modules or platform, with any GPU on them") \
  X(board, "", text, "Jetson model") \
  X(l4t_release, "", text, "Jetson Linux release, such as 36.4.3") \
  X(power_mode, "", text, "Jetson power mode that nvpmodel last set") \
  X(overcurrent_events, "", counter, "Times that a Jetson was throttled for drawing too much current") \
  X(swap_used, "MiB", gauge, "Swap in use") \
  X(swap_total, "MiB", gauge, "Size of all swap files and devices, zram included")

#define GWATT_GPU_FIELDS(X) \
  X(gpu, "", id, "Index: NVIDIA GPUs as in nvidia-smi, then the others by PCI address") \
  X(name, "", text, "Product name") \
  X(vendor, "", text, "nvidia, amd or intel") \
  X(state, "", text, "ok, asleep, unreadable, stalled or lost") \
  X(health, "", text, "The verdict of `gwatt health`: ok, warn, fail or unknown") \
  X(health_action, "", text, "What to do: none, restart_job, reset_gpu, reboot or inspect") \
  X(health_reason, "", text, "The most serious reason for the verdict, or none") \
  X(uuid, "", text, "Identifier that survives reboots and reordering") \
  X(pci_address, "", text, "PCI address as the kernel spells it, such as 0000:3b:00.0") \
  X(driver, "", text, "Version of NVIDIA's driver, or the name of another") \
  X(cuda_version, "", text, "Newest CUDA version that the driver supports") \
  X(compute_capability, "", text, "CUDA compute capability, such as 9.0") \
  X(gpu_util, "%", gauge, "Share of the time in which any kernel was running") \
  X(gpu_util_method, "", text, "busy, or awake where gpu_util is only the time out of the idle state") \
  X(mem_util, "%", gauge, "Share of the time in which memory was read or written; not how full it is") \
  X(enc_util, "%", gauge, "Video encoder use") \
  X(dec_util, "%", gauge, "Video decoder use") \
  X(sm_activity, "%", gauge, "Share of the SMs that had work (Hopper and later)") \
  X(sm_occupancy, "%", gauge, "Share of the warp slots in use (Hopper and later)") \
  X(tensor_activity, "%", gauge, "Share of the time in which tensor cores were busy (Hopper and later)") \
  X(mem_bandwidth_util, "%", gauge, "Share of the peak memory bandwidth in use (Hopper and later)") \
  X(mem_used, "MiB", gauge, "Memory allocated, without the driver's reserve where it reports one") \
  X(mem_free, "MiB", gauge, "Memory that can still be allocated") \
  X(mem_reserved, "MiB", gauge, "Memory that the driver and firmware keep") \
  X(mem_total, "MiB", gauge, "Memory installed") \
  X(mem_unattributed, "MiB", gauge, "Memory in use that no listed process holds") \
  X(mem_scope, "", text, "gpu for its own memory, shared when the memory fields describe the host's RAM") \
  X(process_list, "", text, "complete, or partial if some processes could not be listed") \
  X(gtt_used, "MiB", gauge, "Host RAM that an AMD GPU has mapped") \
  X(gtt_total, "MiB", gauge, "Host RAM that an AMD GPU may map") \
  X(temp, "°C", gauge, "Temperature of the GPU") \
  X(hotspot_temp, "°C", gauge, "Temperature of the chip's hottest point") \
  X(mem_temp, "°C", gauge, "Temperature of the memory") \
  X(temp_margin, "°C", gauge, "Degrees left until the GPU slows down (Ada and later)") \
  X(fan_speed, "%", gauge, "Speed that the fan is asked to run at; may exceed 100") \
  X(fan_rpm, "rpm", gauge, "Measured speed of the fan") \
  X(power, "W", gauge, "Power draw: the instant reading where there is one, else the average") \
  X(power_mean, "W", gauge, "Power draw as NVIDIA's tools give it: from Ampere on, the mean of the last second") \
  X(power_limit, "W", gauge, "Power cap in force") \
  X(power_scope, "", text, "What the power sensor covers: gpu, shared (CPU or SoC too) or board") \
  X(module_power, "W", gauge, "Power draw of the whole superchip module, CPU included") \
  X(energy, "J", counter, "Energy used since the driver was loaded") \
  X(gpu_clock, "MHz", gauge, "Graphics clock") \
  X(gpu_clock_max, "MHz", gauge, "Highest graphics clock") \
  X(gpu_clock_floor, "MHz", gauge, "Lowest graphics clock allowed now") \
  X(gpu_clock_cap, "MHz", gauge, "Highest graphics clock allowed now, as by a power mode") \
  X(mem_clock, "MHz", gauge, "Memory clock") \
  X(mem_clock_max, "MHz", gauge, "Highest memory clock") \
  X(mem_clock_cap, "MHz", gauge, "Highest memory clock allowed now") \
  X(video_clock, "MHz", gauge, "Encoder and decoder clock") \
  X(perf_state, "", text, "Performance state, from P0 (fastest) to P15") \
  X(throttle, "", causes, "What holds the clocks down now") \
  X(power_cap_time, "s", counter, "Time throttled by the power cap") \
  X(sync_boost_time, "s", counter, "Time held back to match other GPUs") \
  X(sw_thermal_time, "s", counter, "Time throttled by the driver for heat") \
  X(hw_thermal_time, "s", counter, "Time throttled by the hardware for heat") \
  X(power_brake_time, "s", counter, "Time throttled by the power supply's brake") \
  X(pci_tx, "KB/s", gauge, "PCIe traffic from the GPU, over a 20 ms window") \
  X(pci_rx, "KB/s", gauge, "PCIe traffic to the GPU, over a 20 ms window") \
  X(pcie_gen, "", gauge, "PCIe generation in use; an idle GPU steps down") \
  X(pcie_gen_max, "", gauge, "Highest PCIe generation of this GPU in this slot") \
  X(pcie_width, "", gauge, "PCIe lanes in use") \
  X(pcie_width_max, "", gauge, "Most PCIe lanes of this GPU") \
  X(pcie_replays, "", counter, "PCIe packets sent again after an error") \
  X(pcie_corrected, "", counter, "Corrected PCIe errors, by the GPU or by the kernel (AER), whichever counts more") \
  X(pcie_nonfatal, "", counter, "Uncorrected PCIe errors that left the link usable") \
  X(pcie_fatal, "", counter, "Uncorrected PCIe errors that did not") \
  X(nvlink_tx, "KiB/s", gauge, "NVLink data sent on all links since the last sample") \
  X(nvlink_rx, "KiB/s", gauge, "NVLink data received on all links since the last sample") \
  X(nvlink_count, "", gauge, "NVLinks that the GPU has") \
  X(nvlink_active, "", gauge, "NVLinks that are up") \
  X(nvlink_errors, "", counter, "Errors after which an NVLink had to recover; on Blackwell, failed to") \
  X(nvlink_crc_errors, "", counter, "Damaged NVLink packets, which were sent again (before Blackwell)") \
  X(fabric_state, "", text, "The GPU in its NVSwitch fabric: ready, limited, unhealthy, not_started, in_progress or failed") \
  X(ecc_corrected, "", counter, "Corrected memory errors since the driver was loaded") \
  X(ecc_uncorrected, "", counter, "Uncorrected memory errors since the driver was loaded") \
  X(ecc_corrected_lifetime, "", counter, "Corrected memory errors in the GPU's life") \
  X(ecc_uncorrected_lifetime, "", counter, "Uncorrected memory errors in the GPU's life") \
  X(retired_pages, "", counter, "Memory pages taken out of use (AMD, and NVIDIA before Ampere)") \
  X(remapped_corrected, "", counter, "Memory rows replaced after corrected errors (Ampere and later)") \
  X(remapped_uncorrected, "", counter, "Memory rows replaced after uncorrected errors") \
  X(remap_pending, "", gauge, "1 if a bad memory row or page stays in use until the next reset, else 0") \
  X(remap_failure, "", gauge, "1 if a bad memory row or page could not be taken out of use, else 0") \
  X(repair_pending, "", gauge, "1 if a spare memory channel or compute unit takes over at the next reset, else 0") \
  X(repair_failure, "", gauge, "1 if the memory has a fault that cannot be repaired, else 0") \
  X(sram_threshold_exceeded, "", gauge, "1 if the on-chip memory has had more errors than NVIDIA allows, else 0") \
  X(recovery_action, "", text, "What the driver asks for: none, reset, reboot, drain_p2p, drain_and_reset, recover_imex or bus_reset") \
  X(xid_count, "", counter, "Xid errors since gwatt began to watch; a burst counts once") \
  X(last_xid, "", id, "Newest Xid error since gwatt began to watch; 0 for none") \
  X(compute_mode, "", text, "default, exclusive_process (one at a time) or prohibited") \
  X(persistence_mode, "", text, "enabled if the driver stays loaded while no program uses the GPU, or disabled") \
  X(mig_mode, "", text, "enabled or disabled") \
  X(partition_mode, "", text, "Compute and memory partitioning of an AMD Instinct, such as CPX/NPS4")

#define GWATT_MIG_FIELDS(X) \
  X(mig, "", id, "Index within its GPU") \
  X(name, "", text, "Profile, such as 3g.40gb") \
  X(uuid, "", text, "Identifier for CUDA_VISIBLE_DEVICES") \
  X(gpu_instance, "", id, "GPU instance id") \
  X(compute_instance, "", id, "Compute instance id") \
  X(sm_count, "", gauge, "Streaming multiprocessors") \
  X(mem_used, "MiB", gauge, "Memory allocated in its GPU instance") \
  X(mem_total, "MiB", gauge, "Memory of its GPU instance") \
  X(sm_activity, "%", gauge, "Share of its GPU instance's SMs that had work (Hopper and later)")

#define GWATT_PROCESS_FIELDS(X) \
  X(pid, "", id, "Process id") \
  X(user, "", text, "Login name, or the user id if it has none") \
  X(command, "", text, "Command line") \
  X(type, "", text, "compute, graphics or mps, joined by + when it is several") \
  X(mem_used, "MiB", gauge, "GPU memory that it holds") \
  X(gpu_util, "%", gauge, "Share of the time in which its kernels were running") \
  X(mem_util, "%", gauge, "Share of the time in which it read or wrote GPU memory") \
  X(enc_util, "%", gauge, "Its video encoder use") \
  X(dec_util, "%", gauge, "Its video decoder use") \
  X(gpu_instance, "", id, "Its MIG GPU instance") \
  X(compute_instance, "", id, "Its MIG compute instance") \
  X(gtt_used, "MiB", gauge, "Host RAM that it has mapped into an AMD or Intel GPU") \
  X(cpu_util, "%", gauge, "Its CPU use since the last sample; 100 for each CPU") \
  X(ram_used, "MiB", gauge, "Its resident RAM") \
  X(age, "s", gauge, "Time since it started") \
  X(container, "", text, "Id of its container") \
  X(pod, "", text, "Name of its Kubernetes pod, or the pod's UID if the name is not to be had") \
  X(namespace_, "", text, "Its pod's namespace") \
  X(job, "", text, "Number of its Slurm, PBS, LSF or HTCondor job, or else Slurm's SLUID")

#define GWATT_ALLOCATION_FIELDS(X) \
  X(job, "", text, "Number of the batch job that the GPU is allocated to") \
  X(user, "", text, "The job's user") \
  X(account, "", text, "The job's Slurm account") \
  X(partition, "", text, "The job's Slurm partition") \
  X(array_job, "", text, "Number of the job array that the job is a task of") \
  X(array_task, "", text, "The job's index in that array") \
  X(node, "", text, "Slurm's name for this host") \
  X(start, "s", gauge, "When the job started, in Unix time") \
  X(pod, "", text, "Name of the Kubernetes pod that the GPU is allocated to, or else its UID") \
  X(namespace_, "", text, "The pod's namespace") \
  X(gpu_instance, "", id, "The MIG GPU instance, if only that is allocated")

#define GWATT_RAIL_FIELDS(X) \
  X(name, "", text, "The board's or the kernel's label") \
  X(scope, "", text, "What it feeds: gpu, shared (the GPU and more), cpu, dram, board or other") \
  X(power, "W", gauge, "Power. Rails overlap: use the host's totals instead of adding them") \
  X(energy, "J", counter, "Energy, where the rail has a counter") \
  X(voltage, "V", gauge, "Voltage") \
  X(current, "A", gauge, "Current")

#define GWATT_SENSOR_FIELDS(X) \
  X(name, "", text, "The thermal zone, in lower case and without its suffix") \
  X(temp, "°C", gauge, "Temperature")

#define GWATT_CORE_FIELDS(X) \
  X(core, "", id, "The kernel's number for the logical CPU") \
  X(state, "", text, "on, or off if it is offline, as in some of a Jetson's power modes") \
  X(util, "%", gauge, "Share of its time spent busy since the last sample") \
  X(clock, "MHz", gauge, "Its clock")

#define GWATT_ENGINE_FIELDS(X) \
  X(name, "", text, "A Jetson's engine, such as dla0, pva0, nvenc, nvdec, nvjpg, vic, ofa or ape") \
  X(state, "", text, "on, or off if it is powered down") \
  X(util, "%", gauge, "Its load, where a tegrastats log has it") \
  X(clock, "MHz", gauge, "Its clock while it is on")

#define GWATT_EVENT_FIELDS(X) \
  X(time, "s", gauge, "When it was noticed, in Unix time") \
  X(gpu, "", id, "Index of the GPU that raised it") \
  X(xid, "", id, "Number of the Xid error")
// clang-format on

#endif

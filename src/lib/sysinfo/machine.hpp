// Collects all that `gwatt info` and `gwatt doctor` know about a machine, apart from Python.
#pragma once

#include "lib/model/snapshot.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"
#include "lib/sysinfo/cpu.hpp"
#include "lib/sysinfo/nvidia.hpp"
#include "lib/sysinfo/system.hpp"

namespace gwatt::sysinfo {

struct Processor {
  Cpu cpu;
  Topology topology;

  static Processor read(const SystemRoot& root);
};

struct MachineInfo {
  /// Reads the fields of `query` as well as those that describe the GPUs. Throws Error as Monitor
  /// and GpuSelection do.
  MachineInfo(const MonitorSettings& given, const std::optional<GpuSelection>& selection,
              Query query);

  MonitorSettings settings;
  SystemRoot root;
  LibraryLocator locator;
  Processor processor;
  CgroupLimits limits;
  SystemInfo system;
  Snapshot snapshot;  ///< The snapshot has only the selected GPUs.
  std::vector<Gpu> every_gpu;
  NvidiaFiles nvidia;  ///< This is empty for simulated GPUs, unless the root is a copied tree.
  Toolkits toolkits;

  /// Returns the RAM in MiB, or the cgroup's limit if that is less.
  [[nodiscard]] Value usable_ram() const;
  [[nodiscard]] Value numa_node_of(const Gpu& gpu) const;
  /// Returns the field from the first NVIDIA GPU that has it.
  [[nodiscard]] Value of_nvidia(GpuField field) const;
  [[nodiscard]] Value driver_version() const;
  /// Returns whether the files under `root` describe the snapshot's GPUs.
  [[nodiscard]] bool has_own_gpus() const { return !snapshot.simulated || !root.is_real(); }
};

}  // namespace gwatt::sysinfo

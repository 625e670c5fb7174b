// All that `gwatt info` and `gwatt doctor` know, apart from Python.
#pragma once

#include "lib/model/snapshot.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"
#include "lib/sysinfo/nvidia.hpp"
#include "lib/sysinfo/system.hpp"
#include "lib/sysinfo/topology.hpp"

namespace gwatt::sysinfo {

struct Processor {
  Cpu cpu;
  Topology topology;

  static Processor read(const SystemRoot& root);
};

struct Machine {
  /// `query` is added to what describes the GPUs. Throws Error as Monitor and Selection do.
  Machine(const Settings& given, const std::optional<Selection>& selection, Query query);

  Settings settings;
  SystemRoot root;
  Loader loader;
  Processor processor;
  Limits limits;
  System system;
  Snapshot snapshot;  ///< Of the selected GPUs.
  std::vector<Gpu> every_gpu;
  NvidiaFiles nvidia;  ///< Empty beside simulated GPUs, unless the root is a copied tree.
  Toolkits toolkits;

  /// MiB: the RAM, or the cgroup's limit if that is less.
  [[nodiscard]] Value usable_ram() const;
  [[nodiscard]] Value numa_node_of(const Gpu& gpu) const;
  /// Of the first NVIDIA GPU that gives it.
  [[nodiscard]] Value of_nvidia(GpuField field) const;
  [[nodiscard]] Value driver_version() const;
  /// Whether this root's files tell of the GPUs.
  [[nodiscard]] bool has_own_gpus() const { return !snapshot.simulated || !root.is_real(); }
};

}  // namespace gwatt::sysinfo

// Counts the CPU's sockets, cores and caches, and finds how much of them this process may use.
#pragma once

#include "lib/sysinfo/cpu.hpp"

namespace gwatt::sysinfo {

/// The counts are absent if neither sysfs nor /proc/cpuinfo lists a CPU.
struct CpuCounts {
  Value sockets, cores, threads, numa_nodes;
  Value cores_per_socket, threads_per_core;  ///< Each is the maximum over all sockets or cores.
};

struct NumaNode {
  unsigned number = 0;
  std::set<unsigned> cpus;
  Value ram_total;  ///< The unit is MiB.
};

struct Topology {
  CpuCounts online;
  CpuCounts available;  ///< These counts cover only the affinity mask.
  std::set<unsigned> affinity;
  std::vector<NumaNode> nodes;
  /// Each is the size in bytes of one cache of the first CPU.
  Value l1_instruction, l1_data, l2, l3;
};

Topology read_topology(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries);

/// The limits of this process: the lowest of its own control group and the groups above it.
struct CgroupLimits {
  Value cpu_quota;  ///< The quota is in CPUs, and absent if there is none.
  Value throttled_periods;
  Value ram_limit;  ///< The limit is in MiB, and absent if there is none.
};

CgroupLimits read_limits(const SystemRoot& root);

/// Returns the lower of two values. An absent value means no limit.
Value lower_of(const Value& amount, const Value& limit);

/// Returns the number of CPUs in the affinity mask, or the quota if that is less.
Value usable_cpus(const Topology& topology, const CgroupLimits& limits);

}  // namespace gwatt::sysinfo

// How many cores there are, and which of them this process may use.
#pragma once

#include "lib/sysinfo/cpu.hpp"

namespace gwatt::sysinfo {

/// Absent where neither sysfs nor /proc/cpuinfo lists a CPU.
struct CpuCounts {
  Value sockets, cores, threads, numa_nodes;
  Value cores_per_socket, threads_per_core;  ///< The most that any has.
};

struct NumaNode {
  unsigned number = 0;
  std::set<unsigned> cpus;
  Value ram_total;  ///< MiB.
};

struct Topology {
  CpuCounts online;
  CpuCounts available;  ///< Under the affinity mask.
  std::set<unsigned> affinity;
  std::vector<NumaNode> nodes;
  /// Bytes, of one cache of the first CPU.
  Value l1_instruction, l1_data, l2, l3;
};

Topology read_topology(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries);

/// What the control groups allow this process: the lowest limit among its own and those above it.
struct Limits {
  Value cpu_quota;  ///< In CPUs; absent if there is none.
  Value throttled_periods;
  Value ram_limit;  ///< MiB; likewise.
};

Limits read_limits(const SystemRoot& root);

/// An absent one is no limit.
Value lower_of(const Value& amount, const Value& limit);

/// The affinity mask's count, or the quota if that is less.
Value usable_cpus(const Topology& topology, const Limits& limits);

}  // namespace gwatt::sysinfo

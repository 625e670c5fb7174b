// Describes the CPU: its model, kinds of core and instruction sets, its topology and caches, and
// how much of it this process may use.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/sources/system_root.hpp"

namespace gwatt::sysinfo {

/// The entries of /proc/cpuinfo that describe one logical CPU.
using CpuEntry = std::map<std::string, std::string, std::less<>>;

/// Returns the entries by CPU number. What old Arm kernels print once for all CPUs is copied into
/// each.
std::map<unsigned, CpuEntry> read_cpuinfo(const SystemRoot& root);

struct CoreType {
  std::string name;
  std::set<unsigned> cpus;
};

struct Cpu {
  Value architecture;  ///< The name is as uname gives it.
  Value vendor;        ///< An example is `GenuineIntel`.
  Value vendor_id;     ///< An example is `Intel`.
  Value model;
  Value isa;  ///< This is the widest of `avx2`, `avx512`, `neon` and `sve`.
  /// Lists the instruction sets that matter for ML and that every core has.
  std::vector<std::string> instruction_sets;
  /// Arm cores are listed by name, and Intel's only if the CPU has several kinds.
  std::vector<CoreType> core_types;
  bool has_vbmi = false, has_vbmi2 = false, is_zen1 = false;  ///< DeepSparse reports these.

  [[nodiscard]] bool has(std::string_view name) const { return contains(instruction_sets, name); }
};

Cpu read_cpu(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries);

/// Parses the kernel's format for lists of CPUs, such as `0-3,8`.
std::set<unsigned> parse_cpu_list(std::string_view list);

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

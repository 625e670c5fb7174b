// Identifies the CPU's model, kinds of core and instruction sets.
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

  [[nodiscard]] bool has(std::string_view instruction_set) const;
};

Cpu read_cpu(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries);

/// Parses the kernel's format for lists of CPUs, such as `0-3,8`.
std::set<unsigned> parse_cpu_list(std::string_view list);

}  // namespace gwatt::sysinfo

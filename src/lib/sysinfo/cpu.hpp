// What the processor is, and what it can do.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/sources/system_root.hpp"

namespace gwatt::sysinfo {

/// The entries of /proc/cpuinfo that describe one logical CPU.
using CpuEntry = std::map<std::string, std::string, std::less<>>;

/// By the CPUs' numbers. What old Arm kernels print once for all is in each.
std::map<unsigned, CpuEntry> read_cpuinfo(const SystemRoot& root);

struct CoreType {
  std::string name;
  std::set<unsigned> cpus;
};

struct Cpu {
  Value architecture;  ///< As uname gives it.
  Value vendor;        ///< Such as `GenuineIntel`.
  Value vendor_id;     ///< Such as `Intel`.
  Value model;
  Value isa;  ///< The widest of `avx2`, `avx512`, `neon` and `sve`.
  /// Those that matter for ML, and that every core has.
  std::vector<std::string> instruction_sets;
  std::vector<CoreType> core_types;  ///< Arm's by name; Intel's if it has two kinds.

  [[nodiscard]] bool has(std::string_view instruction_set) const;
};

Cpu read_cpu(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries);

/// The kernel's way to list CPUs, such as `0-3,8`.
std::set<unsigned> parse_cpu_list(std::string_view list);

}  // namespace gwatt::sysinfo

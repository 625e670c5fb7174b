// The simulated machines. Limits, clocks and sizes are those that the real products report.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace gwatt::sim {

struct GpuModel {
  std::string_view name;
  unsigned pci_device_id;
  int cuda_major, cuda_minor;
  unsigned total_mib, reserved_mib;
  unsigned min_clock, max_clock, memory_clock;  ///< The clocks are in MHz.
  unsigned ridge_clock;  ///< Above this clock, the voltage rises with the clock.
  double idle_watts;
  double work_watts;  ///< The heaviest work at the highest clock draws this much on top of idle.
  double min_limit, max_limit;  ///< The limits are in watts, or 0 if the GPU has no power limit.
  unsigned pcie_generation, pcie_width;
  bool has_fan = false;
  bool datacenter = false;  ///< True if the GPU has ECC, NVLink, MIG and a memory temperature.
  bool integrated = false;
  double cpu_watts = 0;  ///< On a superchip, the rest of the module draws this much.
  bool reports_clocks = true;
  bool locks_clocks = true;
  bool reports_readings = true;  ///< False for Orin, which reports only its identity.
};

struct MigSlice {
  unsigned slot;
  std::string_view profile;
  unsigned gpu_instance, total_mib, sm_count, slices;
};

enum class Usage : std::uint8_t { cluster, partitioned, desktop };

struct Machine {
  std::string_view key;
  GpuModel gpu;
  unsigned gpu_count;
  std::string_view driver;
  int cuda;
  Usage usage;
  bool long_process_entries = false;
  bool windows_host = false;  ///< WSL2 reports no memory per process, and garbage in the name.
  /// This is set if the first GPU is of another model than the rest.
  const GpuModel* first_gpu = nullptr;

  [[nodiscard]] const GpuModel& model_of(unsigned index) const {
    return index == 0 && first_gpu != nullptr ? *first_gpu : gpu;
  }
};

inline constexpr unsigned clock_step = 15;

std::span<const Machine> machines();

/// Returns the instances of a `partitioned` machine's first GPU. One slot between them is empty.
std::span<const MigSlice> mig_slices();

}  // namespace gwatt::sim

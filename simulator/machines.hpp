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
  unsigned min_clock, max_clock, memory_clock;  ///< MHz.
  unsigned ridge_clock;                         ///< Above it, the voltage rises with the clock.
  double idle_watts;
  double work_watts;            ///< On top of idle, for the heaviest work at the highest clock.
  double min_limit, max_limit;  ///< Watts; 0 if it has no power limit.
  unsigned pcie_generation, pcie_width;
  bool has_fan = false;
  bool datacenter = false;  ///< It has ECC, NVLink, MIG and a memory temperature.
  bool integrated = false;
  double cpu_watts = 0;  ///< Of the rest of its module, if it is on a superchip.
  bool tells_clocks = true;
  bool tells_anything = true;  ///< Orin answers only who it is.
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
  bool windows_host = false;            ///< WSL2: no memory by process, and rubbish in the name.
  const GpuModel* first_gpu = nullptr;  ///< If that is of another model than the rest.

  [[nodiscard]] const GpuModel& model_of(unsigned index) const {
    return index == 0 && first_gpu != nullptr ? *first_gpu : gpu;
  }
};

inline constexpr unsigned clock_step = 15;

std::span<const Machine> machines();

/// The instances of a `partitioned` machine's first GPU. One slot between them is empty.
std::span<const MigSlice> mig_slices();

}  // namespace gwatt::sim

#include "machines.hpp"

namespace gwatt::sim {
namespace {

constexpr GpuModel h100{
    .name = "NVIDIA H100 80GB HBM3",
    .pci_device_id = 0x233010DE,
    .cuda_major = 9,
    .cuda_minor = 0,
    .total_mib = 81559,
    .reserved_mib = 480,
    .min_clock = 345,
    .max_clock = 1980,
    .memory_clock = 2619,
    .ridge_clock = 1200,
    .idle_watts = 72,
    .work_watts = 680,
    .min_limit = 200,
    .max_limit = 700,
    .pcie_generation = 5,
    .pcie_width = 16,
    .datacenter = true,
};

constexpr GpuModel a100{
    .name = "NVIDIA A100-SXM4-80GB",
    .pci_device_id = 0x20B210DE,
    .cuda_major = 8,
    .cuda_minor = 0,
    .total_mib = 81920,
    .reserved_mib = 869,
    .min_clock = 210,
    .max_clock = 1410,
    .memory_clock = 1593,
    .ridge_clock = 1020,
    .idle_watts = 60,
    .work_watts = 365,
    .min_limit = 100,
    .max_limit = 400,
    .pcie_generation = 4,
    .pcie_width = 16,
    .datacenter = true,
};

constexpr GpuModel rtx4090{
    .name = "NVIDIA GeForce RTX 4090",
    .pci_device_id = 0x268410DE,
    .cuda_major = 8,
    .cuda_minor = 9,
    .total_mib = 24564,
    .reserved_mib = 346,
    .min_clock = 210,
    .max_clock = 3105,
    .memory_clock = 10501,
    .ridge_clock = 1905,
    .idle_watts = 22,
    .work_watts = 470,
    .min_limit = 150,
    .max_limit = 450,
    .pcie_generation = 4,
    .pcie_width = 16,
    .has_fan = true,
};

constexpr GpuModel t400{
    .name = "NVIDIA T400 4GB",
    .pci_device_id = 0x1FF210DE,
    .cuda_major = 7,
    .cuda_minor = 5,
    .total_mib = 4096,
    .reserved_mib = 190,
    .min_clock = 300,
    .max_clock = 2100,
    .memory_clock = 5001,
    .ridge_clock = 1425,
    .idle_watts = 5,
    .work_watts = 26,
    .min_limit = 20,
    .max_limit = 31,
    .pcie_generation = 3,
    .pcie_width = 16,
    .has_fan = true,
};

constexpr GpuModel gb10{
    .name = "NVIDIA GB10",
    .pci_device_id = 0x2E1210DE,
    .cuda_major = 12,
    .cuda_minor = 1,
    .total_mib = 122570,
    .reserved_mib = 0,
    .min_clock = 213,
    .max_clock = 3003,
    .memory_clock = 0,
    .ridge_clock = 1803,
    .idle_watts = 5,
    .work_watts = 90,
    .min_limit = 0,
    .max_limit = 0,
    .pcie_generation = 1,
    .pcie_width = 1,
    .integrated = true,
};

constexpr GpuModel jetson(std::string_view name, int major, int minor, bool reports_readings) {
  GpuModel model = gb10;
  model.name = name;
  model.cuda_major = major;
  model.cuda_minor = minor;
  model.reports_clocks = false;
  model.reports_readings = reports_readings;
  return model;
}

constexpr GpuModel gh200() {
  GpuModel model = h100;
  model.name = "NVIDIA GH200 480GB";
  model.pci_device_id = 0x234210DE;
  model.total_mib = 97871;
  model.min_limit = 100;
  model.max_limit = 900;
  model.cpu_watts = 110;
  return model;
}

constexpr auto all_machines = std::to_array<Machine>({
    {"h100", h100, 8, "580.105.08", 13000, Usage::cluster},
    {"mig", h100, 2, "590.48.01", 13010, Usage::partitioned},
    {"geforce", rtx4090, 1, "595.71.05", 13020, Usage::desktop},
    {"gh200", gh200(), 1, "580.105.08", 13000, Usage::cluster},
    {"gb10", gb10, 1, "580.173.02", 13000, Usage::desktop},
    {"orin", jetson("Orin (nvgpu)", 8, 7, false), 1, "540.4.0", 12060, Usage::desktop},
    {"thor", jetson("NVIDIA Thor", 11, 0, true), 1, "580.00", 13000, Usage::desktop},
    {"early535", a100, 4, "535.54.03", 12020, Usage::cluster, true},
    {"wsl", rtx4090, 1, "591.86", 13010, Usage::desktop, false, true},
    {"mixed", h100, 2, "580.105.08", 13000, Usage::cluster, false, false, &t400},
});

constexpr auto slices = std::to_array<MigSlice>({
    {0, "3g.40gb", 2, 40448, 60, 3},
    {1, "2g.20gb", 3, 20096, 32, 2},
    {3, "1g.10gb", 9, 9984, 16, 1},
    {4, "1g.10gb", 10, 9984, 16, 1},
});

}  // namespace

std::span<const Machine> machines() { return all_machines; }

std::span<const MigSlice> mig_slices() { return slices; }

}  // namespace gwatt::sim

#include "pipeline/formats/amd/amd_columns.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {
namespace {

using enum GpuField;

constexpr auto amd_names = std::to_array<ColumnName>({
    // These are from `amd-smi metric` and `amd-smi monitor`, whose MB are MiB.
    {"gpu", gpu},
    {"gfx_activity", gpu_util},
    {"gfx_usage", gpu_util},
    {"gfx", gpu_util},
    {"umc_activity", mem_util},
    {"mem_usage", mem_util},
    {"mem", mem_util},
    {"socket_power", power},
    {"current_socket_power", power},
    {"average_socket_power", power},
    {"power_usage", power},
    {"max_power", power_limit},
    {"total_energy_consumption", energy},
    {"edge", temp},
    {"hotspot", hotspot_temp},
    {"hotspot_temperature", hotspot_temp},
    {"memory_temperature", mem_temp},
    {"gfx_0_clk", gpu_clock},
    {"gfx_cur_clk", gpu_clock},
    {"gfx_clk", gpu_clock},
    {"gfx_clock", gpu_clock},
    {"gfx_0_max_clk", gpu_clock_max},
    {"mem_0_clk", mem_clock},
    {"mem_cur_clk", mem_clock},
    {"mem_clock", mem_clock},
    {"used_vram", mem_used},
    {"vram_used", mem_used},
    {"fb_used", mem_used},
    {"free_vram", mem_free},
    {"total_vram", mem_total},
    {"vram_total", mem_total},
    {"fb_total", mem_total},
    {"used_gtt", gtt_used},
    {"total_gtt", gtt_total},
    {"rpm", fan_rpm},
    {"total_correctable_count", ecc_corrected},
    {"single_bit_ecc", ecc_corrected},
    {"total_uncorrectable_count", ecc_uncorrected},
    {"double_bit_ecc", ecc_uncorrected},
    // These are from rocm-smi.
    {"device", gpu},
    {"card series", name},
    {"device name", name},
    {"pci bus", pci_address},
    {"gpu use (%)", gpu_util},
    {"gpu memory use (%)", mem_util},
    {"gpu memory read/write activity (%)", mem_util},
    {"current socket graphics package power (w)", power},
    {"average graphics package power (w)", power},
    {"max graphics package power (w)", power_limit},
    {"temperature (sensor edge) (c)", temp},
    {"temperature (sensor junction) (c)", hotspot_temp},
    {"temperature (sensor memory) (c)", mem_temp},
    {"fan speed (%)", fan_speed},
    {"fan rpm", fan_rpm},
    {"sclk clock speed:", gpu_clock},
    {"mclk clock speed:", mem_clock},
    {"vram total used memory (b)", mem_used, "B"},
    {"vram total memory (b)", mem_total, "B"},
    {"gtt total used memory (b)", gtt_used, "B"},
    {"gtt total memory (b)", gtt_total, "B"},
});

}  // namespace

Columns amd_columns(const Cells& headings) {
  // `mem` is a temperature in `amd-smi metric`, and the memory's activity in `amd-smi monitor`.
  const bool is_mem_hot = contains(headings, "hotspot");
  return {headings, [&](std::string_view heading) {
            return find_column(amd_names,
                               heading == "mem" && is_mem_hot ? "memory_temperature" : heading);
          }};
}

void tidy_amd_cells(const Columns& columns, Cells& cells) {
  for (const Column& column : columns.known()) {
    if (column.position >= cells.size()) continue;
    std::string& cell = cells[column.position];
    if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
    if (column.field == name && cell.starts_with("0x")) cell.clear();
    // `amd-smi monitor` gives whole MiB, or GiB with a decimal.
    if (column.heading.starts_with("vram_") && text::contains(cell, ".") &&
        text::parse_number(cell))
      cell += " GiB";
  }
}

}  // namespace gwatt::app::logs

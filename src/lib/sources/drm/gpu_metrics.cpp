#include "lib/sources/drm/gpu_metrics.hpp"

#include "lib/model/throttle.hpp"

namespace gwatt::drm {
namespace {

// The byte offsets of the fields in one revision. 0 means that the revision lacks the field.
struct GpuMetricsLayout {
  unsigned format, first_content, last_content, min_size;
  unsigned edge = 0, hotspot = 0, memory_temp = 0, activity = 0, memory_activity = 0, power = 0;
  unsigned energy = 0, clock = 0, memory_clock = 0, fan = 0, link = 0;
  unsigned chip_throttle = 0, portable_throttle = 0, residencies = 0;
};

// clang-format off
constexpr auto layouts = std::to_array<GpuMetricsLayout>({
//   revision  size edge hot mem act mem  W  energy clock mclk fan link chip port resid
    {1, 0, 0,   80,  16, 18, 20, 28, 30, 34,  36,    54,  58,  72,  74,  68},
    {1, 1, 2,   96,   4,  6,  8, 16, 18, 22,  24,    54,  58,  72,  74,  68},
    {1, 3, 3,  120,   4,  6,  8, 16, 18, 22,  24,    54,  58,  72,  74,  68, 112},
    {1, 4, 4,  288,   0,  4,  6, 12, 14, 10,  24,   240, 280,   0,  48,  40},
    {1, 5, 5,  360,   0,  4,  6, 12, 14, 10,  88,   312, 352,   0, 112, 104},
    {1, 6, 6,  308,   0,  4,  6, 12, 14, 10,  16,   264, 304,   0,  60,   0,   0, 36},
    {1, 7, 8,  340,   0,  4,  6, 12, 14, 10,  24,   296, 336,   0,  68,   0,   0, 44},
    {2, 0, 0,  120,  16,  0,  0,  0,  0, 44,   0,    80},
    {2, 1, 1,  120,   4,  0,  0,  0,  0, 40,   0,    76},
    {2, 2, 4,  128,   4,  0,  0,  0,  0, 40,   0,    76,   0,   0,   0,   0, 120},
    {3, 0, 0,  264,   4,  0,  0, 42,  0, 112,  0,   174},
});
// clang-format on

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;)
    number = number << 8U | static_cast<unsigned char>(bytes[i]);
  return number;
}

// The driver fills the table with ones before it writes what it has.
std::optional<std::uint64_t> bits_at(std::string_view table, std::size_t offset,
                                     std::size_t width) {
  const std::string_view bytes = table.substr(offset, width);
  if (offset == 0 || bytes.find_first_not_of('\xFF') == std::string_view::npos) return std::nullopt;
  return little_endian(bytes);
}

Value value_at(std::string_view table, std::size_t offset, std::size_t width = 2) {
  const auto bits = bits_at(table, offset, width);
  return bits ? Value(static_cast<double>(*bits)) : Value();
}

std::uint64_t portable_causes(std::uint64_t bits, const Value& hotspot) {
  // RDNA 3 sets the hotspot bit at any temperature.
  if (hotspot.present() && hotspot.number() < 80.0) bits &= ~(1ULL << 36U);
  constexpr std::array<std::pair<std::uint64_t, std::uint64_t>, 5> groups{{
      {0xFF | 1ULL << 56U, power_cap_bit},
      {0xFFULL << 16U, current_limit_bit},
      {0x3FFFULL << 32U, sw_thermal_bit},
      {0x3ULL << 46U, hw_thermal_bit},
      {1ULL << 57U, reliability_bit},
  }};
  std::uint64_t causes = 0;
  for (const auto& [group, cause] : groups) {
    if ((bits & group) != 0) causes |= cause;
    bits &= ~group;
  }
  return bits != 0 ? causes | unknown_cause_bit : causes;
}

void read_throttling(std::string_view table, const GpuMetricsLayout& layout, GpuMetrics& metrics) {
  if (const auto portable = bits_at(table, layout.portable_throttle, 8)) {
    metrics.throttle = portable_causes(*portable, metrics.hotspot_temp);
  } else if (const auto own = bits_at(table, layout.chip_throttle, 4)) {
    // Each chip numbers these bits differently.
    metrics.throttle = *own != 0 ? unknown_cause_bit : 0;
  }
  if (!bits_at(table, layout.residencies, 4)) return;
  auto& counts = metrics.throttle_counts.emplace();
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts.at(i) =
        static_cast<std::uint32_t>(little_endian(table.substr(layout.residencies + 4 * i, 4)));
  }
}

Value read_watts(std::string_view table, const GpuMetricsLayout& layout) {
  if (layout.format == 3) return scaled(value_at(table, layout.power, 4), 1, 1000);
  // Format 2 has watts or milliwatts, depending on the firmware. No APU draws 250 W, or as little
  // as 0.25 W.
  const Value power = value_at(table, layout.power);
  return layout.format == 2 && power.number() >= 250.0 ? scaled(power, 1, 1000) : power;
}

GpuMetrics read_fixed(std::string_view table, const GpuMetricsLayout& layout) {
  const bool oldest = layout.format == 1 && layout.first_content == 0;
  GpuMetrics metrics;
  metrics.apu = layout.format > 1;
  metrics.edge_temp = scaled(value_at(table, layout.edge), 1, metrics.apu ? 100 : 1);
  metrics.hotspot_temp = value_at(table, layout.hotspot);
  metrics.mem_temp = value_at(table, layout.memory_temp);
  metrics.gpu_util = value_at(table, layout.activity);
  metrics.mem_util = value_at(table, layout.memory_activity);
  metrics.power = read_watts(table, layout);
  metrics.energy_counts = value_at(table, layout.energy, oldest ? 4 : 8);
  metrics.gpu_clock = value_at(table, layout.clock);
  // The average clock is the fallback.
  if (layout.format == 2) fill_if_absent(metrics.gpu_clock, value_at(table, layout.clock - 12));
  metrics.mem_clock = value_at(table, layout.memory_clock);
  metrics.fan_rpm = value_at(table, layout.fan);
  if (layout.link != 0) {
    const std::size_t width = oldest ? 1 : 2;
    metrics.pcie_width = unless_zero(value_at(table, layout.link, width));
    metrics.pcie_gigatransfers =
        scaled(unless_zero(value_at(table, layout.link + width, width)), 1, 10);
  }
  read_throttling(table, layout, metrics);
  return metrics;
}

// Revision 1.9 has a count and then records. Each record is a descriptor followed by its values.
std::optional<GpuMetrics> read_self_describing(std::string_view table) {
  static constexpr std::array<std::pair<unsigned, Value GpuMetrics::*>, 10> known{{
      {0, &GpuMetrics::hotspot_temp},
      {1, &GpuMetrics::mem_temp},
      {3, &GpuMetrics::power},
      {4, &GpuMetrics::gpu_util},
      {5, &GpuMetrics::mem_util},
      {7, &GpuMetrics::energy_counts},
      {16, &GpuMetrics::pcie_width},
      {17, &GpuMetrics::pcie_gigatransfers},
      {33, &GpuMetrics::gpu_clock},
      {37, &GpuMetrics::mem_clock},
  }};
  constexpr std::size_t first_residency = 10;
  if (table.size() < 8) return std::nullopt;
  GpuMetrics metrics;
  std::size_t at = 8;
  for (std::uint64_t left = little_endian(table.substr(4, 4)); left > 0; --left) {
    if (at + 8 > table.size()) return std::nullopt;
    const std::uint64_t descriptor = little_endian(table.substr(at, 8));
    const std::size_t count = descriptor & 0x3FFU;
    const std::size_t type = descriptor >> 20U & 0xFU;
    const std::size_t width = std::size_t{1} << (type / 2);
    if (type > 7 || at + 8 + count * width > table.size()) return std::nullopt;
    const std::size_t own_id = descriptor >> 10U & 0x3FFU;
    for (const auto& [id, member] : known) {
      if (id == own_id && count > 0) metrics.*member = value_at(table, at + 8, width);
    }
    const bool is_residency =
        own_id >= first_residency && own_id < first_residency + 5 && count > 0;
    if (const auto bits = is_residency ? bits_at(table, at + 8, width) : std::nullopt) {
      if (!metrics.throttle_counts) metrics.throttle_counts.emplace();
      metrics.throttle_counts->at(own_id - first_residency) = static_cast<std::uint32_t>(*bits);
    }
    at += 8 + count * width;
  }
  metrics.pcie_width = unless_zero(metrics.pcie_width);
  metrics.pcie_gigatransfers = scaled(unless_zero(metrics.pcie_gigatransfers), 1, 10);
  return metrics;
}

}  // namespace

std::optional<GpuMetrics> parse_gpu_metrics(std::string_view table) {
  if (table.size() < 4 || table.size() < little_endian(table.substr(0, 2))) return std::nullopt;
  const std::uint64_t format = little_endian(table.substr(2, 1));
  const std::uint64_t content = little_endian(table.substr(3, 1));
  table = table.substr(0, little_endian(table.substr(0, 2)));
  const auto* const layout = std::ranges::find_if(layouts, [&](const GpuMetricsLayout& one) {
    return one.format == format && one.first_content <= content && content <= one.last_content;
  });
  std::optional<GpuMetrics> metrics;
  if (format == 1 && content == 9) metrics = read_self_describing(table);
  if (layout != layouts.end() && table.size() >= layout->min_size)
    metrics = read_fixed(table, *layout);
  if (!metrics) return std::nullopt;

  // Firmware also writes a plain zero for a sensor that it lacks, as does an MI250's second die.
  for (Value* degrees : {&metrics->edge_temp, &metrics->hotspot_temp, &metrics->mem_temp}) {
    *degrees = range_checked(unless_zero(*degrees), 0, 250);
  }
  for (Value* share : {&metrics->gpu_util, &metrics->mem_util})
    *share = range_checked(*share, 0, 100);
  for (Value* reading : {&metrics->power, &metrics->energy_counts})
    *reading = unless_zero(*reading);
  return metrics;
}

}  // namespace gwatt::drm

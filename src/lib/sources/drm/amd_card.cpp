#include "lib/sources/drm/card.hpp"

#include "lib/model/throttle.hpp"
#include "lib/sources/counters.hpp"
#include "lib/sources/drm/amd_ras.hpp"
#include "lib/sources/drm/gpu_metrics.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::drm {
namespace {

using enum GpuField;

Value pcie_generation(const Value& gigatransfers) {
  if (!gigatransfers.present()) return gigatransfers;
  double generation = 0;
  for (const double speed : {2.5, 5.0, 8.0, 16.0, 32.0, 64.0}) {
    ++generation;
    if (gigatransfers.number() == speed) return generation;
  }
  return Reason::unsupported;
}

Value leading_number(const Value& words) {
  // The text looks like "16.0 GT/s PCIe", or is "Unknown".
  if (!words.present()) return words;
  const auto number = text::parse_number(text::words(*words.text()).front());
  return number ? Value(*number) : Reason::unsupported;
}

// From RDNA 2 on, the starred row in the middle is the present clock, which can be above the top
// level. So the top level is the last row, not the highest.
Value clock_of_level(const Value& table, bool is_current) {
  if (!table.present()) return table;
  Value clock = Reason::error;
  std::optional<unsigned> top_index;
  for (const AmdLevel& level : amd_levels(*table.text())) {
    if (is_current ? level.is_current && level.megahertz > clock.number()
                   : level.index > top_index) {
      clock = level.megahertz;
      top_index = level.index;
    }
  }
  return clock;
}

// Converts amdgpu's energy accumulator to joules. It is wrong on some GPUs, so the result is an
// `error` while it differs from the power reading more than tenfold.
class AmdEnergy {
 public:
  Value joules(const Value& counts, const Value& watts, os::Instant now) {
    constexpr double counts_per_joule = 65536;
    constexpr double narrow_range = 4294967296.0;  // Some firmware counts in 32 of the 64 bits.
    const Value total =
        scaled(unwrapper_.total(counts, narrow_range, counts_per_joule, now), 1, counts_per_joule);
    if (const auto counted = total.number()) check(*counted, watts.number_or(0), now);
    return total.present() && !plausible_ ? Reason::error : rounded(total, 1000);
  }

 private:
  void check(double counted, double watts, os::Instant now) {
    constexpr double min_window = 0.5;
    // The power at the ends of a longer gap says little about the time between them.
    const bool can_compare = watts > 0 && started_ && now - last_at_ < std::chrono::seconds(5);
    if (can_compare) {
      const double seconds = os::to_seconds(now - last_at_);
      expected_ += (watts + last_watts_) / 2 * seconds;
      window_ += seconds;
    }
    if (window_ >= min_window) {
      const double ratio = (counted - window_start_) / expected_;
      plausible_ = ratio > 0.1 && ratio < 10;
    }
    if (!can_compare || window_ >= min_window) {
      window_start_ = counted;
      expected_ = window_ = 0;
    }
    started_ = true;
    last_at_ = now;
    last_watts_ = watts;
  }

  CounterUnwrapper unwrapper_;
  bool started_ = false;
  bool plausible_ = true;
  os::Instant last_at_;
  double last_watts_ = 0;
  double window_start_ = 0;
  double window_ = 0;
  double expected_ = 0;
};

class AmdCard : public DrmCard {
 public:
  explicit AmdCard(SystemRoot root) : root_(std::move(root)) {}

  bool discover(const std::string& /*card*/, const PciDevice& pci, Gpu& identity) override {
    device_ = pci.directory;
    const std::vector<std::string> monitors = root_.entries(device_ + "/hwmon", "hwmon");
    hwmon_ = monitors.empty() ? device_ + "/hwmon/none" : monitors.front();
    apu_ = apu_ || is_amd_apu(root_, pci);
    // An MI250 is two GPUs. The first reports the power of both, and the second reports none, or 0.
    has_two_dies_ = pci.ids == "1002:7408" || pci.ids == "1002:740c";
    identity[vendor] = std::string("amd");
    if (!identity[name].present()) identity[name] = root_.text(device_ + "/product_name");
    if (!identity[name].present()) identity[name] = pci.product_name(root_, "AMD");
    if (!identity[uuid].present() && !pci.asleep(root_)) {
      const Value id = root_.text(device_ + "/unique_id");
      if (id.present()) identity[uuid] = "GPU-" + *id.text();  // ROCm spells the UUID this way.
    }
    return !monitors.empty();
  }

  void read(const FieldSet<GpuField>& wanted, Gpu& out) override {
    table_read_ = false;
    if (wanted.has(gpu_util))
      out[gpu_util] = or_table(root_.percent(device_ + "/gpu_busy_percent"), &GpuMetrics::gpu_util);
    if (wanted.has(mem_util))
      out[mem_util] = or_table(root_.percent(device_ + "/mem_busy_percent"), &GpuMetrics::mem_util);
    read_memory(wanted, out);
    read_heat(wanted, out);
    read_power(wanted, out);
    read_clocks(wanted, out);
    if (wanted.has(throttle)) out[throttle] = read_throttle();
    if (wanted.overlaps({pcie_gen, pcie_width, pcie_gen_max, pcie_width_max})) read_link(out);
    if (wanted.overlaps(AmdRas::fields())) ras_.read(root_, device_, out);
    if (wanted.has(partition_mode)) out[partition_mode] = read_partition_mode();
  }

 private:
  // The table is read at most once per sample, and only if a field needs it.
  const GpuMetrics& metrics() {
    if (std::exchange(table_read_, true)) return metrics_;
    const Value table = root_.bytes(device_ + "/gpu_metrics");
    metrics_ = parse_gpu_metrics(table.text_or("")).value_or(GpuMetrics());
    apu_ = apu_ || metrics_.apu;
    return metrics_;
  }

  // The attribute is preferred to the table, since its unit is the same on every chip.
  Value or_table(Value attribute, Value GpuMetrics::* member) {
    if (!attribute.present()) fill_if_absent(attribute, metrics().*member);
    return attribute;
  }

  void read_memory(const FieldSet<GpuField>& wanted, Gpu& out) const {
    const auto size = [&](const char* file) { return mebibytes(root_.number(device_ + file)); };
    if (wanted.overlaps({mem_used, mem_free, mem_total, mem_scope})) {
      out[mem_used] = size("/mem_info_vram_used");
      out[mem_total] = size("/mem_info_vram_total");
      out[mem_free] = range_checked(sum(out[mem_total], scaled(out[mem_used], -1)), 0, 1e18);
      out[mem_scope] = out[mem_total].present() ? std::string("gpu") : out[mem_total];
    }
    if (wanted.has(gtt_used)) out[gtt_used] = size("/mem_info_gtt_used");
    if (wanted.has(gtt_total)) out[gtt_total] = size("/mem_info_gtt_total");
  }

  void read_heat(const FieldSet<GpuField>& wanted, Gpu& out) {
    const auto degrees = [&](const char* file, Value GpuMetrics::* member) {
      return or_table(unless_zero(root_.celsius(hwmon_ + file)), member);
    };
    if (wanted.has(temp)) out[temp] = degrees("/temp1_input", &GpuMetrics::edge_temp);
    // An MI300 has no edge sensor.
    const bool no_edge = wanted.has(temp) && out[temp].reason() == Reason::unsupported;
    if (wanted.has(hotspot_temp) || no_edge)
      out[hotspot_temp] = degrees("/temp2_input", &GpuMetrics::hotspot_temp);
    if (no_edge) out[temp] = out[hotspot_temp];
    if (wanted.has(mem_temp)) out[mem_temp] = degrees("/temp3_input", &GpuMetrics::mem_temp);
    if (wanted.has(fan_speed)) out[fan_speed] = root_.pwm_percent(hwmon_ + "/pwm1");
    if (wanted.has(fan_rpm))
      out[fan_rpm] = or_table(root_.number(hwmon_ + "/fan1_input"), &GpuMetrics::fan_rpm);
  }

  void read_power(const FieldSet<GpuField>& wanted, Gpu& out) {
    const auto watts = [&](const char* file) { return root_.number(hwmon_ + file, 1e6, 0, 1e4); };
    if (wanted.overlaps({power, power_scope, energy})) {
      out[power] = watts("/power1_input");
      if (!out[power].present()) fill_if_absent(out[power], watts("/power1_average"));
      out[power] =
          or_table(has_two_dies_ ? unless_zero(out[power]) : out[power], &GpuMetrics::power);
    }
    if (wanted.has(power_scope)) {
      metrics();  // The table's format identifies an APU for certain.
      const std::string scope = apu_ ? "shared" : has_two_dies_ ? "board" : "gpu";
      out[power_scope] = out[power].present() ? scope : out[power];
    }
    if (wanted.has(power_limit)) out[power_limit] = unless_zero(watts("/power1_cap"));
    if (wanted.has(energy))
      out[energy] = energy_.joules(metrics().energy_counts, out[power], os::Clock::now());
  }

  void read_clocks(const FieldSet<GpuField>& wanted, Gpu& out) {
    const auto read_clock = [&](GpuField now, GpuField max_field, const char* input,
                                const char* levels, Value GpuMetrics::* member) {
      if (wanted.has(now)) {
        out[now] = or_table(root_.number(hwmon_ + input, 1e6, 0, 1e5), member);
        if (!out[now].present())
          fill_if_absent(out[now], clock_of_level(root_.text(device_ + levels), true));
      }
      if (wanted.has(max_field))
        out[max_field] = unless_zero(clock_of_level(root_.text(device_ + levels), false));
    };
    read_clock(gpu_clock, gpu_clock_max, "/freq1_input", "/pp_dpm_sclk", &GpuMetrics::gpu_clock);
    read_clock(mem_clock, mem_clock_max, "/freq2_input", "/pp_dpm_mclk", &GpuMetrics::mem_clock);
  }

  Value read_throttle() {
    const GpuMetrics& table = metrics();
    if (table.throttle) return throttle_value(*table.throttle);
    const auto before = std::exchange(throttle_counts_, table.throttle_counts);
    if (!table.throttle_counts) return Reason::unsupported;
    if (!before) return Reason::pending;
    constexpr std::array causes{hw_thermal_bit, power_cap_bit, sw_thermal_bit, sw_thermal_bit,
                                sw_thermal_bit};
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < causes.size(); ++i) {
      if (table.throttle_counts->at(i) != before->at(i)) mask |= causes.at(i);
    }
    return throttle_value(mask);
  }

  // On newer cards sysfs describes the link behind a built-in switch. The table has the real link.
  void read_link(Gpu& out) {
    const GpuMetrics& table = metrics();
    if (apu_) return;
    const auto speed = [&](const char* file) { return leading_number(root_.text(device_ + file)); };
    const auto lanes = [&](const char* file) {
      return unless_zero(root_.number(device_ + file, 1, 0, 32));
    };
    out[pcie_gen] = pcie_generation(table.pcie_gigatransfers);
    out[pcie_width] = table.pcie_width;
    fill_if_absent(out[pcie_gen], pcie_generation(speed("/current_link_speed")));
    fill_if_absent(out[pcie_width], lanes("/current_link_width"));
    out[pcie_gen_max] = pcie_generation(speed("/max_link_speed"));
    out[pcie_width_max] = lanes("/max_link_width");
  }

  [[nodiscard]] Value read_partition_mode() const {
    Value compute = root_.text(device_ + "/current_compute_partition");
    if (!compute.present()) return compute;
    const Value memory = root_.text(device_ + "/current_memory_partition");
    return memory.present() ? Value(*compute.text() + "/" + *memory.text()) : compute;
  }

  SystemRoot root_;
  std::string device_;
  std::string hwmon_;
  bool apu_ = false;
  bool has_two_dies_ = false;
  bool table_read_ = false;
  GpuMetrics metrics_;
  AmdEnergy energy_;
  AmdRas ras_;
  std::optional<std::array<std::uint32_t, 5>> throttle_counts_;
};

}  // namespace

// Only an APU has a northbridge voltage, or a fast and a slow power limit. 74a0 is the MI300A.
bool is_amd_apu(const SystemRoot& root, const PciDevice& pci) {
  const auto has_apu_labels = [&](const std::string& hwmon) {
    return root.text(hwmon + "/in1_label").text_or("") == "vddnb" ||
           root.text(hwmon + "/power1_label").text_or("") == "slowPPT";
  };
  return pci.ids == "1002:74a0" ||
         std::ranges::any_of(root.entries(pci.directory + "/hwmon", "hwmon"), has_apu_labels);
}

std::unique_ptr<DrmCard> make_amd_card(SystemRoot root) {
  return std::make_unique<AmdCard>(std::move(root));
}

}  // namespace gwatt::drm

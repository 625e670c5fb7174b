#include "lib/sources/drm/card.hpp"

#include "lib/model/power_limit.hpp"
#include "lib/model/throttle.hpp"
#include "lib/sources/counters.hpp"

namespace gwatt::drm {
namespace {

using enum GpuField;

class IntelCard : public DrmCard {
 public:
  explicit IntelCard(SystemRoot root) : root_(std::move(root)) {}

  bool discover(const std::string& card, const PciDevice& pci, Gpu& identity) override {
    files_ = intel_files(root_, {card, pci});
    integrated_ = pci.address == "0000:00:02.0";  // Every integrated Intel GPU has this address.
    identity[vendor] = std::string("intel");
    if (!identity[name].present()) identity[name] = pci.product_name(root_, "Intel");
    hwmon_ = intel_hwmon(root_, pci);
    if (hwmon_.empty()) return integrated_;
    temp_ = labelled_temperature("pkg", hwmon_ + "/temp1_input");
    memory_temp_ = labelled_temperature("vram", "");
    // The first counter covers the whole card, and the second only its package.
    energy_ =
        hwmon_ + (root_.exists(hwmon_ + "/energy1_input") ? "/energy1_input" : "/energy2_input");
    return true;
  }

  void read(const FieldSet<GpuField>& wanted, Gpu& out) override {
    for (const auto& [field, file] : {std::pair{gpu_clock, &files_.actual},
                                      {gpu_clock_floor, &files_.floor},
                                      {gpu_clock_cap, &files_.cap},
                                      {gpu_clock_max, &files_.highest}}) {
      if (wanted.has(field)) out[field] = root_.number(*file, 1, 0, 1e5);
    }
    if (integrated_) out[mem_scope] = std::string("shared");
    if (!hwmon_.empty()) read_hwmon(wanted, out);
    if (wanted.has(gpu_util)) read_time_awake(out);
    if (wanted.has(throttle)) out[throttle] = read_throttle();
  }

 private:
  [[nodiscard]] std::string labelled_temperature(std::string_view label,
                                                 std::string otherwise) const {
    for (const char* channel : {"1", "2", "3"}) {
      const std::string stem = hwmon_ + "/temp" + channel;
      if (root_.text(stem + "_label").text_or("") == label) return stem + "_input";
    }
    return otherwise;
  }

  void read_hwmon(const FieldSet<GpuField>& wanted, Gpu& out) {
    if (wanted.has(temp)) out[temp] = root_.celsius(temp_);
    if (wanted.has(mem_temp) && !memory_temp_.empty()) out[mem_temp] = root_.celsius(memory_temp_);
    if (wanted.has(fan_rpm)) out[fan_rpm] = root_.number(hwmon_ + "/fan1_input");
    if (wanted.overlaps({power, power_scope, energy, gpu_util})) {
      EnergyAndPower reading = meter_.read(root_.number(energy_), 0, os::Clock::now());
      out[power_scope] = reading.joules.present() ? std::string("gpu") : reading.joules;
      out[energy] = std::move(reading.joules);
      out[power] = std::move(reading.watts);
      // The power is the counter's growth, so both are wrong.
      if (power_check_.is_impossible(out[power], [this] { return read_power_limit(); }))
        out[power] = out[energy] = Reason::error;
    }
    if (wanted.has(power_limit)) out[power_limit] = read_power_limit();
  }

  [[nodiscard]] Value read_power_limit() const {
    Value watts;
    for (const char* file : {"/power1_max", "/power1_cap", "/power2_max", "/power2_cap"}) {
      if (!watts.present())
        fill_if_absent(watts, unless_zero(root_.number(hwmon_ + file, 1e6, 0, 1e4)));
    }
    return watts;
  }

  // Neither driver counts busy time for the whole GPU. They count only the time in its idle state.
  void read_time_awake(Gpu& out) {
    if (!files_.idle_enabled.empty() && root_.number(files_.idle_enabled).number() == 0.0) return;
    const Value idle_ms = idle_.per_second(root_.number(files_.idle_ms), os::Clock::now());
    out[gpu_util] = idle_ms;
    const auto idle = idle_ms.number();
    if (!idle) return;
    // An idle counter that has not moved means full load only if the GPU is known to be running.
    if (*idle == 0 &&
        (out[power].reason() == Reason::pending || root_.number(files_.actual).number() == 0.0)) {
      out[gpu_util] = Reason::pending;
      return;
    }
    out[gpu_util] = std::round(std::clamp(100 - *idle / 10, 0.0, 100.0));
    out[gpu_util_method] = std::string("awake");
  }

  [[nodiscard]] Value read_throttle() const {
    static constexpr std::array<std::pair<const char*, std::uint64_t>, 8> reasons{{
        {"pl1", power_cap_bit},
        {"pl2", power_cap_bit},
        {"pl4", power_cap_bit},
        {"thermal", sw_thermal_bit},
        {"ratl", sw_thermal_bit},
        {"prochot", hw_thermal_bit},
        {"vr_thermalert", hw_thermal_bit},
        {"vr_tdc", current_limit_bit},
    }};
    Value status = root_.number(files_.throttled, 1, 0, 1);
    if (status.number() != 1.0) return status;
    std::uint64_t mask = 0;
    for (const auto& [reason, cause] : reasons) {
      if (root_.number(files_.reason_prefix + reason).number() == 1.0) mask |= cause;
    }
    return throttle_value(mask != 0 ? mask : unknown_cause_bit);
  }

  SystemRoot root_;
  IntelFiles files_;
  bool integrated_ = false;
  std::string hwmon_, temp_, memory_temp_, energy_;
  EnergyCounterReader meter_;
  PowerCheck power_check_;
  RateMeter idle_;
};

}  // namespace

std::unique_ptr<DrmCard> make_intel_card(SystemRoot root) {
  return std::make_unique<IntelCard>(std::move(root));
}

}  // namespace gwatt::drm

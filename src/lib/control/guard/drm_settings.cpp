#include "lib/control/guard/setting.hpp"

#include "lib/control/guard/attribute.hpp"
#include "lib/sources/drm/card.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr double microwatts_per_watt = 1e6;

// A power limit in microwatts, which is never set above the card's stock limit. The saved state is
// that number.
class HwmonPowerLimit final : public DeviceSetting {
 public:
  HwmonPowerLimit(SysfsAttribute limit, Value min, Value stock)
      : limit_(std::move(limit)), min_(std::move(min)), stock_(std::move(stock)) {}

  [[nodiscard]] AllowedValues choices(const SavedState* earlier) const override {
    const auto before = earlier != nullptr ? text::parse_number(earlier->at(0)) : limit_.number();
    const double max = stock_.number_or(before.value_or(0)) / microwatts_per_watt;
    const double min = std::max(min_.number_or(0) / microwatts_per_watt, 1.0);
    if (max < min) throw Error(Failure::usage, "the driver gives no range for it");
    // On Intel, 0 switches the limit off.
    const double in_force = before.value_or(0) / microwatts_per_watt;
    return {std::ceil(min),
            std::floor(max),
            {},
            in_force > 0 && in_force < std::floor(max) ? std::optional(in_force) : std::nullopt};
  }

  [[nodiscard]] Value actual() const override {
    return scaled(unless_zero(limit_.number_if_any()), 1, microwatts_per_watt);
  }

  [[nodiscard]] SavedState save() const override { return {limit_.save()}; }
  void set(double value, const SavedState& /*earlier*/) override {
    limit_.write(value * microwatts_per_watt);
  }
  [[nodiscard]] SavedState state_to_restore(SavedState earlier, double held) const override {
    return held == 0 || std::abs(limit_.number() - held * microwatts_per_watt) < 1 ? earlier
                                                                                   : save();
  }
  void restore(const SavedState& earlier) override { limit_.write(earlier.at(0)); }

 private:
  SysfsAttribute limit_;
  Value min_, stock_;
};

// The saved state is the floor, the ceiling, and i915's boost clock, which would otherwise exceed
// the ceiling.
class IntelClock final : public DeviceSetting {
 public:
  IntelClock(const SystemRoot& root, const drm::IntelFiles& files)
      : floor_(root, files.floor),
        ceiling_(root, files.cap),
        boost_(root, files.boost),
        lowest_(root, files.lowest),
        highest_(root, files.highest),
        current_(root, files.actual),
        has_boost_(!files.boost.empty() && boost_.exists()) {}

  [[nodiscard]] AllowedValues choices(const SavedState* /*earlier*/) const override {
    constexpr int step = 50;
    const auto max = static_cast<int>(std::min(highest_.number(), 1e4));
    std::vector<double> steps{static_cast<double>(max)};
    for (auto clock = static_cast<int>(std::min(lowest_.number(), 1e4)); clock < max;
         clock += step) {
      steps.push_back(clock);
    }
    return AllowedValues::of_steps(std::move(steps));
  }

  [[nodiscard]] Value actual() const override { return unless_zero(current_.number_if_any()); }

  [[nodiscard]] SavedState save() const override {
    return {floor_.save(), ceiling_.save(), has_boost_ ? boost_.save() : "none"};
  }

  void set(double value, const SavedState& /*earlier*/) override {
    restore({integer_text(value), integer_text(value), has_boost_ ? integer_text(value) : "none"});
  }

  // The driver rounds a clock to steps of 50/3 MHz.
  [[nodiscard]] SavedState state_to_restore(SavedState earlier, double held) const override {
    const auto is_at = [](const SysfsAttribute& limit, double clock) {
      return std::abs(limit.number() - clock) < 17;
    };
    if (held == 0) return earlier;
    // An interrupted restore leaves the floor at its lowest.
    if (!is_at(floor_, held) && !is_at(floor_, lowest_.number())) earlier.at(0) = floor_.save();
    if (!is_at(ceiling_, held)) earlier.at(1) = ceiling_.save();
    if (text::parse_number(earlier.at(0)) > text::parse_number(earlier.at(1)))
      earlier.at(0) = earlier.at(1);
    return earlier;
  }

  void restore(const SavedState& earlier) override {
    try_all(
        {[&] { write_limits(floor_, ceiling_, lowest_.number(), earlier.at(0), earlier.at(1)); },
         [&] { boost_.restore(earlier.at(2)); }});
  }

 private:
  SysfsAttribute floor_, ceiling_, boost_, lowest_, highest_, current_;
  bool has_boost_;
};

std::unique_ptr<DeviceSetting> amd_setting(const SystemRoot& root, const PciDevice& pci,
                                           SettingKind kind) {
  if (kind != SettingKind::power_limit) return amd_clock(root, pci, kind == SettingKind::mem_clock);
  for (const std::string& hwmon : root.entries(pci.directory + "/hwmon", "hwmon")) {
    const std::string cap = hwmon + "/power1_cap";
    if (!root.exists(cap)) continue;
    // With overdrive switched on, the driver's own maximum is past the stock range.
    return std::make_unique<HwmonPowerLimit>(SysfsAttribute(root, cap), root.number(cap + "_min"),
                                             unless_zero(root.number(cap + "_default")));
  }
  return nullptr;
}

std::unique_ptr<DeviceSetting> intel_setting(const SystemRoot& root,
                                             const drm::DrmCardLocation& card, SettingKind kind) {
  if (kind == SettingKind::gpu_clock)
    return std::make_unique<IntelClock>(root, drm::intel_files(root, card));
  const std::string hwmon = drm::intel_hwmon(root, card.pci);
  for (const std::string file : {"/power1_max", "/power1_cap", "/power2_max", "/power2_cap"}) {
    const std::string channel = file.substr(0, file.find('_'));
    const SysfsAttribute limit(root, hwmon + file);
    if (kind != SettingKind::power_limit || hwmon.empty() || !limit.exists()) continue;
    return std::make_unique<HwmonPowerLimit>(
        limit, Value(), unless_zero(root.number(hwmon + channel + "_rated_max")));
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<DeviceSetting> drm_setting(const SystemRoot& root, const std::string& address,
                                           SettingKind kind) {
  const std::map<std::string, drm::DrmCardLocation> cards = drm::cards_by_address(root);
  const auto found = cards.find(address);
  if (found == cards.end()) throw Error(Failure::absent, "there is no GPU at " + address);
  const drm::DrmCardLocation& card = found->second;
  if (card.pci.driver == "amdgpu") return amd_setting(root, card.pci, kind);
  const bool is_intel = card.pci.driver == "i915" || card.pci.driver == "xe";
  return is_intel ? intel_setting(root, card, kind) : nullptr;
}

}  // namespace gwatt::control

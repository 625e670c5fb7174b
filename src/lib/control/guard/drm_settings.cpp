#include <map>

#include "lib/control/guard/amd_clock.hpp"
#include "lib/control/guard/attribute.hpp"
#include "lib/control/guard/setting.hpp"
#include "lib/sources/drm/card_files.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr double microwatts_a_watt = 1e6;

// A limit in microwatts, which goes no higher than the card's stock one. Saved: that number.
class PowerFile final : public Setting {
 public:
  PowerFile(Attribute limit, Value least, Value stock)
      : limit_(std::move(limit)), least_(std::move(least)), stock_(std::move(stock)) {}

  [[nodiscard]] Choices choices(const Saved* earlier) const override {
    const auto before = earlier != nullptr ? text::parse_number(earlier->at(0)) : limit_.number();
    const double most = stock_.number().value_or(before.value_or(0)) / microwatts_a_watt;
    const double least = std::max(least_.number().value_or(0) / microwatts_a_watt, 1.0);
    if (most < least) throw Error(Failure::usage, "the driver gives no range for it");
    // Intel's 0 switches the limit off.
    const double in_force = before.value_or(0) / microwatts_a_watt;
    return {std::ceil(least),
            std::floor(most),
            {},
            in_force > 0 && in_force < std::floor(most) ? std::optional(in_force) : std::nullopt};
  }

  [[nodiscard]] Value actual() const override {
    return scaled(unless_zero(limit_.number_if_any()), 1, microwatts_a_watt);
  }

  [[nodiscard]] Saved save() const override { return {limit_.save()}; }
  void set(double value, const Saved& /*earlier*/) override {
    limit_.write(value * microwatts_a_watt);
  }
  [[nodiscard]] Saved still_wanted(Saved earlier, double held) const override {
    return held == 0 || std::abs(limit_.number() - held * microwatts_a_watt) < 1 ? earlier : save();
  }
  void restore(const Saved& earlier) override { limit_.write(earlier.at(0)); }

 private:
  Attribute limit_;
  Value least_, stock_;
};

// Saved: floor, ceiling, and i915's boost, which would otherwise pass the ceiling.
class IntelClock final : public Setting {
 public:
  IntelClock(const SystemRoot& root, const drm::IntelFiles& files)
      : floor_(root, files.floor),
        ceiling_(root, files.cap),
        boost_(root, files.boost),
        lowest_(root, files.lowest),
        highest_(root, files.highest),
        current_(root, files.actual),
        has_boost_(!files.boost.empty() && boost_.exists()) {}

  [[nodiscard]] Choices choices(const Saved* /*earlier*/) const override {
    constexpr int step = 50;
    const auto most = static_cast<int>(std::min(highest_.number(), 1e4));
    std::vector<double> steps{static_cast<double>(most)};
    for (auto clock = static_cast<int>(std::min(lowest_.number(), 1e4)); clock < most;
         clock += step) {
      steps.push_back(clock);
    }
    return Choices::of_steps(std::move(steps));
  }

  [[nodiscard]] Value actual() const override { return unless_zero(current_.number_if_any()); }

  [[nodiscard]] Saved save() const override {
    return {floor_.save(), ceiling_.save(), has_boost_ ? boost_.save() : "none"};
  }

  void set(double value, const Saved& /*earlier*/) override {
    restore({whole_text(value), whole_text(value), has_boost_ ? whole_text(value) : "none"});
  }

  // The driver rounds a clock to steps of 50/3 MHz.
  [[nodiscard]] Saved still_wanted(Saved earlier, double held) const override {
    const auto is_at = [](const Attribute& limit, double clock) {
      return std::abs(limit.number() - clock) < 17;
    };
    if (held == 0) return earlier;
    // An undoing that was cut short leaves the floor at its lowest.
    if (!is_at(floor_, held) && !is_at(floor_, lowest_.number())) earlier.at(0) = floor_.save();
    if (!is_at(ceiling_, held)) earlier.at(1) = ceiling_.save();
    if (text::parse_number(earlier.at(0)) > text::parse_number(earlier.at(1)))
      earlier.at(0) = earlier.at(1);
    return earlier;
  }

  void restore(const Saved& earlier) override {
    try_all(
        {[&] { write_limits(floor_, ceiling_, lowest_.number(), earlier.at(0), earlier.at(1)); },
         [&] {
           if (earlier.at(2) != "none") boost_.write(earlier.at(2));
         }});
  }

 private:
  Attribute floor_, ceiling_, boost_, lowest_, highest_, current_;
  bool has_boost_;
};

std::unique_ptr<Setting> amd_setting(const SystemRoot& root, const PciDevice& pci, Knob knob) {
  if (knob != Knob::power_limit) return amd_clock(root, pci, knob == Knob::mem_clock);
  for (const std::string& hwmon : root.entries(pci.directory + "/hwmon", "hwmon")) {
    const std::string cap = hwmon + "/power1_cap";
    if (!root.exists(cap)) continue;
    // With overdrive switched on, the driver's own maximum is past the stock range.
    return std::make_unique<PowerFile>(Attribute(root, cap), root.number(cap + "_min"),
                                       unless_zero(root.number(cap + "_default")));
  }
  return nullptr;
}

std::unique_ptr<Setting> intel_setting(const SystemRoot& root, const drm::CardPlace& card,
                                       Knob knob) {
  if (knob == Knob::gpu_clock)
    return std::make_unique<IntelClock>(root, drm::intel_files(root, card));
  const std::string hwmon = drm::intel_hwmon(root, card.pci);
  for (const std::string file : {"/power1_max", "/power1_cap", "/power2_max", "/power2_cap"}) {
    const std::string channel = file.substr(0, file.find('_'));
    const Attribute limit(root, hwmon + file);
    if (knob != Knob::power_limit || hwmon.empty() || !limit.exists()) continue;
    return std::make_unique<PowerFile>(limit, Value(),
                                       unless_zero(root.number(hwmon + channel + "_rated_max")));
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Setting> drm_setting(const SystemRoot& root, const std::string& address,
                                     Knob knob) {
  const std::map<std::string, drm::CardPlace> cards = drm::cards_by_address(root);
  const auto found = cards.find(address);
  if (found == cards.end()) throw Error(Failure::absent, "there is no GPU at " + address);
  const drm::CardPlace& card = found->second;
  if (card.pci.driver == "amdgpu") return amd_setting(root, card.pci, knob);
  const bool is_intel = card.pci.driver == "i915" || card.pci.driver == "xe";
  return is_intel ? intel_setting(root, card, knob) : nullptr;
}

}  // namespace gwatt::control

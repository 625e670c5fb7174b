#include <map>

#include "control/guard/attribute.hpp"
#include "control/guard/setting.hpp"
#include "sources/drm/card_files.hpp"
#include "text/strings.hpp"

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
    return {std::ceil(least), std::floor(most), {}, {}};
  }

  [[nodiscard]] Value actual() const override {
    return scaled(unless_zero(limit_.number_if_any()), 1, microwatts_a_watt);
  }

  [[nodiscard]] Saved save() const override { return {limit_.save()}; }
  void set(double value, const Saved& /*earlier*/) override {
    limit_.write(value * microwatts_a_watt);
  }
  void restore(const Saved& earlier) override { limit_.write(earlier.at(0)); }

 private:
  Attribute limit_;
  Value least_, stock_;
};

// One of amdgpu's levels. Saved: the performance level's word.
class AmdClock final : public Setting {
 public:
  AmdClock(const SystemRoot& root, const std::string& device, bool is_memory)
      : mode_(root, device + "/power_dpm_force_performance_level"),
        table_(root, device + (is_memory ? "/pp_dpm_mclk" : "/pp_dpm_sclk")),
        is_memory_(is_memory) {}

  [[nodiscard]] Choices choices(const Saved* /*earlier*/) const override {
    std::vector<double> steps;
    for (const auto& [index, megahertz] : levels()) steps.push_back(megahertz);
    return Choices::of_steps(std::move(steps));
  }

  [[nodiscard]] Value actual() const override {
    for (const drm::AmdLevel& level : drm::amd_levels(table_.text())) {
      if (level.is_current && level.index) return level.megahertz;
    }
    return {};
  }

  [[nodiscard]] Saved save() const override {
    Saved saved{mode_.save()};
    // That mode's clock cannot be read back.
    if (saved[0] == "perf_determinism") {
      throw Error(Failure::absent, "it is in perf_determinism mode, which gwatt could not restore");
    }
    return saved;
  }

  void set(double value, const Saved& /*earlier*/) override {
    for (const auto& [index, megahertz] : levels()) {
      if (megahertz != value) continue;
      if (mode_.text() != "manual") mode_.write("manual");
      table_.write(index);
      return;
    }
    throw Error(Failure::failed, "the driver's levels have changed");
  }

  // Which levels were allowed cannot be read back, so under `manual` all of them are.
  void restore(const Saved& earlier) override {
    if (earlier.at(0) != "manual") return mode_.write(earlier.at(0));
    std::vector<std::string> all;
    for (const drm::AmdLevel& level : drm::amd_levels(table_.text())) {
      if (level.index) all.push_back(std::to_string(*level.index));
    }
    if (mode_.text() == "manual" && !all.empty()) table_.write(text::join(all, " "));
  }

 private:
  [[nodiscard]] std::map<unsigned, double> levels() const {
    std::map<unsigned, double> by_index;
    for (const drm::AmdLevel& level : drm::amd_levels(table_.text())) {
      if (level.index) by_index[*level.index] = level.megahertz;
    }
    // A GPU without fixed levels lists its range, with its present clock in between.
    if (!is_memory_ && by_index.size() == 3) by_index.erase(1);
    return by_index;
  }

  Attribute mode_, table_;
  bool is_memory_;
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
  if (knob != Knob::power_limit) {
    const bool is_memory = knob == Knob::mem_clock;
    if (!root.exists(pci.directory + (is_memory ? "/pp_dpm_mclk" : "/pp_dpm_sclk"))) return nullptr;
    return std::make_unique<AmdClock>(root, pci.directory, is_memory);
  }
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
  for (const char* const channel : {"/power1", "/power2"}) {
    const Attribute limit(root, hwmon + channel + "_max");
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

// The rules for each chip are those of its force_clk_levels in Linux's drivers/gpu/drm/amd/pm.
#include "lib/control/guard/setting.hpp"

#include "lib/control/guard/attribute.hpp"
#include "lib/sources/drm/card.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

enum class AmdChipFamily : std::uint8_t {
  radeon,
  instinct,  ///< MI100 and MI200 cannot lock the memory clock.
  mi300,     ///< MI300 cannot either, and `auto` does not undo its lock.
  old_apu,   ///< From Carrizo to Renoir, all listed levels are real.
  apu        ///< From Van Gogh and Rembrandt on, neither clock can be locked.
};

AmdChipFamily chip_of(const SystemRoot& root, const PciDevice& pci) {
  const auto is_among = [&](std::string_view id_starts) {
    return std::ranges::any_of(text::words(id_starts), [&](std::string_view start) {
      return pci.ids.starts_with("1002:" + std::string(start));
    });
  };
  if (is_among("74a 74b 75a 75b")) return AmdChipFamily::mi300;
  if (is_among("738 7390 740 7410")) return AmdChipFamily::instinct;
  if (is_among("987 98e4 15d8 15dd 15e7 1636 1638 164c")) return AmdChipFamily::old_apu;
  return drm::is_amd_apu(root, pci) ? AmdChipFamily::apu : AmdChipFamily::radeon;
}

// The saved state is the name of the performance level.
class AmdClock final : public DeviceSetting {
 public:
  AmdClock(SysfsAttribute mode, SysfsAttribute table, AmdChipFamily chip, bool is_memory)
      : mode_(std::move(mode)), table_(std::move(table)), chip_(chip), is_memory_(is_memory) {}

  [[nodiscard]] AllowedValues choices(const SavedState* /*earlier*/) const override {
    return AllowedValues::of_steps(levels());
  }

  [[nodiscard]] Value actual() const override {
    for (const drm::AmdLevel& level : drm::amd_levels(table_.text())) {
      if (level.is_current && level.index) return level.megahertz;
    }
    return {};
  }

  [[nodiscard]] SavedState save() const override {
    SavedState saved{mode_.save()};
    // The clock of this mode cannot be read back.
    if (saved[0] == determinism) {
      throw Error(Failure::absent, "it is in perf_determinism mode, which gwatt could not restore");
    }
    return saved;
  }

  [[nodiscard]] std::string foreign_lock() const override {
    return mode_.text() == "manual" ? "its performance level is `manual`" : "";
  }

  void set(double value, const SavedState& /*earlier*/) override {
    const std::vector<double> all = levels();
    const auto level = std::ranges::find(all, value);
    if (level == all.end()) throw Error(Failure::failed, "the driver's levels have changed");
    if (mode_.text() != "manual") mode_.write("manual");
    table_.write(static_cast<double>(level - all.begin()));
  }

  // Any mode but `manual` either dates from before the lease, or was chosen by somebody since.
  void restore(const SavedState& earlier) override {
    const std::string present = mode_.text();
    if (present != "manual" && (chip_ != AmdChipFamily::mi300 || present == determinism)) return;
    const std::string wanted = present == "manual" ? earlier.at(0) : present;
    if (chip_ != AmdChipFamily::mi300 && wanted != "manual") return mode_.write(wanted);
    try_all({[&] { mode_.write("manual"); }, [&] { allow_all_levels(); },
             [&] { mode_.write(wanted); }});
  }

 private:
  static constexpr std::string_view determinism = "perf_determinism";

  // A write names a level by its position in this list, and not by its printed label. In deep sleep
  // Linux 7.2 begins the labels at 1, and a GPU that has only a range prints its current clock in
  // the middle.
  [[nodiscard]] std::vector<double> levels() const {
    std::vector<double> all;
    for (const drm::AmdLevel& level : drm::amd_levels(table_.text())) {
      if (level.index) all.push_back(level.megahertz);
    }
    if (!is_memory_ && chip_ != AmdChipFamily::old_apu && all.size() == 3)
      all.erase(all.begin() + 1);
    return all;
  }

  // All levels are allowed, since the earlier set of allowed levels cannot be read.
  void allow_all_levels() const {
    std::vector<std::string> positions(levels().size());
    for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = std::to_string(i);
    if (!positions.empty()) table_.write(text::join(positions, " "));
  }

  SysfsAttribute mode_, table_;
  AmdChipFamily chip_;
  bool is_memory_;
};

}  // namespace

std::unique_ptr<DeviceSetting> amd_clock(const SystemRoot& root, const PciDevice& pci,
                                         bool is_memory) {
  const AmdChipFamily chip = chip_of(root, pci);
  SysfsAttribute table(root, pci.directory + (is_memory ? "/pp_dpm_mclk" : "/pp_dpm_sclk"));
  const bool is_instinct = chip == AmdChipFamily::instinct || chip == AmdChipFamily::mi300;
  if (chip == AmdChipFamily::apu || (is_memory && is_instinct) || !table.exists()) return nullptr;
  return std::make_unique<AmdClock>(
      SysfsAttribute(root, pci.directory + "/power_dpm_force_performance_level"), std::move(table),
      chip, is_memory);
}

}  // namespace gwatt::control

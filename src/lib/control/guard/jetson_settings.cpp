#include "lib/control/guard/attribute.hpp"

#include "lib/control/guard/setting.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/sources/jetson/power_modes.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr double hz_per_mhz = 1e6;

double megahertz_in(std::string_view hertz) {
  return text::parse_number(hertz).value_or(0) / hz_per_mhz;
}

// The GPU clock, and from L4T 38 on the memory clock. The saved state is the floor, the ceiling,
// the rail gating and the power mode.
class DevfreqClock final : public DeviceSetting {
 public:
  DevfreqClock(const SystemRoot& root, const std::string& directory, std::string cooling_state)
      : root_(root),
        floor_(root, directory + "/min_freq"),
        ceiling_(root, directory + "/max_freq"),
        current_(root, directory + "/cur_freq"),
        table_(root, directory + "/available_frequencies"),
        rail_gating_(root, directory + "/device/railgate_enable"),
        cooling_state_(std::move(cooling_state)) {}

  [[nodiscard]] AllowedValues choices(const SavedState* earlier) const override {
    AllowedValues all = table();
    const double cap = megahertz_in(earlier != nullptr ? earlier->at(1) : ceiling_.text());
    if (cap < all.max - 0.001) all.cap = std::max(cap, all.min);
    return all;
  }

  [[nodiscard]] Value actual() const override {
    return scaled(current_.number_if_any(), 1, hz_per_mhz);
  }

  [[nodiscard]] SavedState save() const override {
    const bool was_hot = is_hot();
    SavedState saved{floor_.save(), ceiling_.save(),
                     rail_gating_.exists() ? rail_gating_.save() : "none", power_mode()};
    // From Linux 5.10 on, the ceiling reads lower while heat limits it. That value must not be
    // saved as the limit.
    if (was_hot || is_hot()) {
      throw Error(Failure::absent,
                  "heat is holding the GPU's clock down, which hides its real "
                  "limit. Let it cool, and try again");
    }
    return saved;
  }

  void set(double value, const SavedState& earlier) override {
    if (power_mode() != earlier.at(3)) {
      throw Error(Failure::failed,
                  "the power mode has changed. Release the lease, and take another");
    }
    // Rail gating is switched off, since it suspends the GPU's governor.
    if (earlier.at(2) != "none") rail_gating_.write(0);
    const std::string hertz = integer_text(value * hz_per_mhz);
    write_limits(floor_, ceiling_, lowest(), hertz, hertz);
  }

  // nvpmodel writes the same two files, and its new limits must stay.
  [[nodiscard]] SavedState state_to_restore(SavedState earlier, double held) const override {
    const auto is_ours = [&](const SysfsAttribute& limit) {
      return std::abs(limit.number_if_any().number_or(0) / hz_per_mhz - held) < 0.002;
    };
    if (power_mode() != earlier.at(3) && (!is_ours(floor_) || !is_ours(ceiling_)))
      earlier.at(0) = "none";
    return earlier;
  }

  void restore(const SavedState& earlier) override {
    const auto limits = [&] {
      if (earlier.at(0) != "none")
        write_limits(floor_, ceiling_, lowest(), earlier.at(0), earlier.at(1));
    };
    try_all({limits, [&] { rail_gating_.restore(earlier.at(2)); }});
  }

 private:
  [[nodiscard]] AllowedValues table() const {
    const std::string words = table_.text();
    return AllowedValues::of_steps(mapped(text::words(words), megahertz_in));
  }

  // The floor is never set to 0, which kernels interpret in different ways.
  [[nodiscard]] double lowest() const { return table().min * hz_per_mhz; }

  [[nodiscard]] bool is_hot() const {
    return !cooling_state_.empty() && root_.number(cooling_state_).number() > 0;
  }

  [[nodiscard]] std::string power_mode() const {
    const auto mode = jetson::read_power_mode_number(root_).number();
    return mode ? integer_text(*mode) : "none";
  }

  SystemRoot root_;
  SysfsAttribute floor_, ceiling_, current_, table_, rail_gating_;
  std::string cooling_state_;
};

// The memory clock from TX2 to Orin, which is set through the firmware and has no table of steps.
// The saved state is the rate, the lock, and whether the bandwidth manager is halted.
class FirmwareClock final : public DeviceSetting {
 public:
  explicit FirmwareClock(const SystemRoot& root)
      : rate_(root, file("rate")),
        locked_(root, file("mrq_rate_locked")),
        min_(root, file("min_rate")),
        max_(root, file("max_rate")),
        cap_(root, root.exists(cap_since_l4t_36) ? cap_since_l4t_36 : older_cap),
        halted_(root, "/sys/kernel/debug/bpmp/debug/bwmgr/bwmgr_halt") {}

  static std::string file(const std::string& name) {
    return "/sys/kernel/debug/bpmp/debug/clk/emc/" + name;
  }

  [[nodiscard]] AllowedValues choices(const SavedState* /*earlier*/) const override {
    AllowedValues range{min_.number() / hz_per_mhz, max_.number() / hz_per_mhz, {}, {}};
    const double cap = cap_.number_if_any().number_or(0) / hz_per_mhz;
    if (cap > 0 && cap < range.max) range.cap = cap;
    return range;
  }

  [[nodiscard]] Value actual() const override {
    return scaled(rate_.number_if_any(), 1, hz_per_mhz);
  }

  [[nodiscard]] SavedState save() const override {
    return {rate_.save(), locked_.save(), halted_.exists() ? halted_.save() : "none"};
  }

  void set(double value, const SavedState& earlier) override {
    locked_.write(1);
    // On Orin the bandwidth manager would otherwise keep setting the rate by demand.
    if (earlier.at(2) != "none") halted_.write(1);
    rate_.write(value * hz_per_mhz);
  }

  [[nodiscard]] SavedState state_to_restore(SavedState earlier, double /*held*/) const override {
    const double cap = cap_.number_if_any().number_or(0);
    if (cap > 0 && text::parse_number(earlier.at(0)) > cap) earlier.at(0) = integer_text(cap);
    return earlier;
  }

  void restore(const SavedState& earlier) override {
    try_all({[&] { rate_.write(earlier.at(0)); }, [&] { locked_.write(earlier.at(1)); },
             [&] { halted_.restore(earlier.at(2)); }});
  }

 private:
  static constexpr const char* older_cap = "/sys/kernel/nvpmodel_emc_cap/emc_iso_cap";
  static constexpr const char* cap_since_l4t_36 = "/sys/kernel/nvpmodel_clk_cap/emc";

  SysfsAttribute rate_, locked_, min_, max_, cap_, halted_;
};

}  // namespace

std::unique_ptr<DeviceSetting> jetson_setting(const SystemRoot& root, SettingKind kind) {
  const jetson::JetsonBoard board = jetson::find_board(root);
  if (board.devfreq.empty()) throw Error(Failure::absent, "this machine has no Jetson GPU");
  if (kind == SettingKind::gpu_clock) {
    return std::make_unique<DevfreqClock>(root, board.devfreq, board.cooling_state);
  }
  if (kind != SettingKind::mem_clock) return nullptr;
  if (const std::string memory = "/sys/class/devfreq/bwmgr"; root.exists(memory + "/min_freq")) {
    return std::make_unique<DevfreqClock>(root, memory, "");
  }
  // Only root can see whether this file exists.
  if (root.text(FirmwareClock::file("mrq_rate_locked")).reason() == Reason::unsupported) {
    return nullptr;
  }
  return std::make_unique<FirmwareClock>(root);
}

}  // namespace gwatt::control

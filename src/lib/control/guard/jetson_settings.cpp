#include "lib/control/guard/attribute.hpp"
#include "lib/control/guard/setting.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr double hertz_a_megahertz = 1e6;

double megahertz_in(std::string_view hertz) {
  return text::parse_number(hertz).value_or(0) / hertz_a_megahertz;
}

// The GPU, and from L4T 38 on the memory. Saved: floor, ceiling, rail gating, power mode.
class DevfreqClock final : public Setting {
 public:
  DevfreqClock(const SystemRoot& root, const std::string& directory, std::string cooling_state)
      : root_(root),
        floor_(root, directory + "/min_freq"),
        ceiling_(root, directory + "/max_freq"),
        current_(root, directory + "/cur_freq"),
        table_(root, directory + "/available_frequencies"),
        rail_gating_(root, directory + "/device/railgate_enable"),
        cooling_state_(std::move(cooling_state)) {}

  [[nodiscard]] Choices choices(const Saved* earlier) const override {
    Choices all = table();
    const double cap = megahertz_in(earlier != nullptr ? earlier->at(1) : ceiling_.text());
    if (cap < all.most - 0.001) all.cap = std::max(cap, all.least);
    return all;
  }

  [[nodiscard]] Value actual() const override {
    return scaled(current_.number_if_any(), 1, hertz_a_megahertz);
  }

  [[nodiscard]] Saved save() const override {
    const bool was_hot = is_hot();
    Saved saved{floor_.save(), ceiling_.save(),
                rail_gating_.exists() ? rail_gating_.save() : "none", power_mode()};
    // From Linux 5.10 on the ceiling reads as heat has lowered it, which must not become the limit.
    if (was_hot || is_hot()) {
      throw Error(Failure::absent,
                  "heat is holding the GPU's clock down, which hides its real "
                  "limit. Let it cool, and try again");
    }
    return saved;
  }

  void set(double value, const Saved& earlier) override {
    if (power_mode() != earlier.at(3)) {
      throw Error(Failure::failed,
                  "the power mode has changed. Release the lease, and take another");
    }
    // A gated GPU's governor is suspended.
    if (earlier.at(2) != "none") rail_gating_.write(0);
    const std::string hertz = whole_text(value * hertz_a_megahertz);
    write_limits(floor_, ceiling_, lowest(), hertz, hertz);
  }

  // nvpmodel writes the same two files, and its new limits must stay.
  [[nodiscard]] Saved still_wanted(Saved earlier, double held) const override {
    const auto is_ours = [&](const Attribute& limit) {
      return std::abs(limit.number_if_any().number().value_or(0) / hertz_a_megahertz - held) <
             0.002;
    };
    if (power_mode() != earlier.at(3) && (!is_ours(floor_) || !is_ours(ceiling_)))
      earlier.at(0) = "none";
    return earlier;
  }

  void restore(const Saved& earlier) override {
    const auto limits = [&] {
      if (earlier.at(0) != "none")
        write_limits(floor_, ceiling_, lowest(), earlier.at(0), earlier.at(1));
    };
    try_all({limits, [&] {
               if (earlier.at(2) != "none") rail_gating_.write(earlier.at(2));
             }});
  }

 private:
  [[nodiscard]] Choices table() const {
    std::vector<double> steps;
    const std::string words = table_.text();
    for (const std::string_view word : text::words(words)) steps.push_back(megahertz_in(word));
    return Choices::of_steps(std::move(steps));
  }

  // Never 0, which kernels read in different ways.
  [[nodiscard]] double lowest() const { return table().least * hertz_a_megahertz; }

  [[nodiscard]] bool is_hot() const {
    return !cooling_state_.empty() && root_.number(cooling_state_).number() > 0;
  }

  [[nodiscard]] std::string power_mode() const {
    const auto mode = jetson::read_power_mode_number(root_).number();
    return mode ? whole_text(*mode) : "none";
  }

  SystemRoot root_;
  Attribute floor_, ceiling_, current_, table_, rail_gating_;
  std::string cooling_state_;
};

// The memory from TX2 to Orin, through the firmware, which has no table.
// Saved: rate, lock, and whether the bandwidth manager is halted.
class FirmwareClock final : public Setting {
 public:
  explicit FirmwareClock(const SystemRoot& root)
      : rate_(root, file("rate")),
        locked_(root, file("mrq_rate_locked")),
        least_(root, file("min_rate")),
        most_(root, file("max_rate")),
        cap_(root, root.exists(cap_since_l4t_36) ? cap_since_l4t_36 : older_cap),
        halted_(root, "/sys/kernel/debug/bpmp/debug/bwmgr/bwmgr_halt") {}

  static std::string file(const std::string& name) {
    return "/sys/kernel/debug/bpmp/debug/clk/emc/" + name;
  }

  [[nodiscard]] Choices choices(const Saved* /*earlier*/) const override {
    Choices range{least_.number() / hertz_a_megahertz, most_.number() / hertz_a_megahertz, {}, {}};
    const double cap = cap_.number_if_any().number().value_or(0) / hertz_a_megahertz;
    if (cap > 0 && cap < range.most) range.cap = cap;
    return range;
  }

  [[nodiscard]] Value actual() const override {
    return scaled(rate_.number_if_any(), 1, hertz_a_megahertz);
  }

  [[nodiscard]] Saved save() const override {
    return {rate_.save(), locked_.save(), halted_.exists() ? halted_.save() : "none"};
  }

  void set(double value, const Saved& earlier) override {
    locked_.write(1);
    // On Orin it would otherwise go on setting the rate by demand.
    if (earlier.at(2) != "none") halted_.write(1);
    rate_.write(value * hertz_a_megahertz);
  }

  [[nodiscard]] Saved still_wanted(Saved earlier, double /*held*/) const override {
    const double cap = cap_.number_if_any().number().value_or(0);
    if (cap > 0 && text::parse_number(earlier.at(0)) > cap) earlier.at(0) = whole_text(cap);
    return earlier;
  }

  void restore(const Saved& earlier) override {
    try_all({[&] { rate_.write(earlier.at(0)); }, [&] { locked_.write(earlier.at(1)); },
             [&] {
               if (earlier.at(2) != "none") halted_.write(earlier.at(2));
             }});
  }

 private:
  static constexpr const char* older_cap = "/sys/kernel/nvpmodel_emc_cap/emc_iso_cap";
  static constexpr const char* cap_since_l4t_36 = "/sys/kernel/nvpmodel_clk_cap/emc";

  Attribute rate_, locked_, least_, most_, cap_, halted_;
};

}  // namespace

std::unique_ptr<Setting> jetson_setting(const SystemRoot& root, Knob knob) {
  const jetson::Board board = jetson::find_board(root);
  if (board.devfreq.empty()) throw Error(Failure::absent, "this machine has no Jetson GPU");
  if (knob == Knob::gpu_clock) {
    return std::make_unique<DevfreqClock>(root, board.devfreq, board.cooling_state);
  }
  if (knob != Knob::mem_clock) return nullptr;
  if (const std::string memory = "/sys/class/devfreq/bwmgr"; root.exists(memory + "/min_freq")) {
    return std::make_unique<DevfreqClock>(root, memory, "");
  }
  // Only root can see whether it is there.
  if (root.text(FirmwareClock::file("mrq_rate_locked")).reason() == Reason::unsupported) {
    return nullptr;
  }
  return std::make_unique<FirmwareClock>(root);
}

}  // namespace gwatt::control

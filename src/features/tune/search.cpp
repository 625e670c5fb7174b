#include "features/tune/search.hpp"

#include <ranges>

#include "lib/model/generic.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using control::SettingValues;

// The strides are shares of the axis's start. The long one crosses plateaus, on which a lower
// setting changes nothing.
constexpr double short_stride = 0.05, long_stride = 0.1;
// The energy has passed its minimum once it is this much above the lowest so far.
constexpr double energy_rise = 0.03;
// A setting that uses this share of the bound is near enough to it.
constexpr double near_bound = 0.88;

struct AxisPoint {
  double value = 0;
  Effect effect;
};

// One axis, with the other settings fixed at `base`.
class AxisSearch {
 public:
  AxisSearch(const SearchAxis& axis, SettingValues base, const Effects& effects, double bound)
      : axis_(axis), base_(std::move(base)), effects_(effects), bound_(bound) {}

  [[nodiscard]] std::optional<Candidate> next() const {
    AxisPoint last{axis_.start, base_.empty() ? Effect() : effects_.at(base_)};
    double lowest_energy = last.effect.extra_energy;
    for (const double value : axis_.values) {
      const auto found = value < axis_.start ? effects_.find(with(value)) : effects_.end();
      if (found == effects_.end()) continue;
      const Effect& effect = found->second;
      if (effect.slowdown > bound_) return towards_bound(last, {value, effect});
      if (effect.slowdown > effect.slowdown_error &&
          effect.extra_energy - effect.energy_error > lowest_energy + energy_rise) {
        return std::nullopt;
      }
      lowest_energy = std::min(lowest_energy, effect.extra_energy);
      last = {value, effect};
    }
    const bool is_on_plateau = last.value < axis_.start && last.effect.slowdown < bound_ / 3;
    return nearest(last, 0,
                   last.value - axis_.start * (is_on_plateau ? long_stride : short_stride));
  }

 private:
  [[nodiscard]] SettingValues with(double value) const {
    SettingValues setting = base_;
    setting[axis_.kind] = value;
    return setting;
  }

  [[nodiscard]] std::optional<Candidate> towards_bound(const AxisPoint& within,
                                                       const AxisPoint& beyond) const {
    const double from = within.effect.slowdown, to = beyond.effect.slowdown;
    if (from >= near_bound * bound_ || within.value - beyond.value < 0.015 * axis_.start)
      return std::nullopt;
    const double share = std::clamp((0.95 * bound_ - from) / (to - from), 0.25, 0.75);
    return nearest(within, beyond.value, std::lerp(within.value, beyond.value, share));
  }

  // Chooses among the values below `above` and over `floor`.
  [[nodiscard]] std::optional<Candidate> nearest(const AxisPoint& above, double floor,
                                                 double wanted) const {
    std::optional<double> best;
    for (const double value : axis_.values) {
      if (value < above.value && value > floor &&
          (!best || std::abs(value - wanted) < std::abs(*best - wanted))) {
        best = value;
      }
    }
    if (!best) return std::nullopt;
    return Candidate{with(*best),
                     (1 + std::max(above.effect.slowdown, 0.0)) * above.value / *best - 1};
  }

  const SearchAxis& axis_;
  SettingValues base_;
  const Effects& effects_;
  double bound_;
};

}  // namespace

std::string title_of(const SettingValues& setting) {
  std::vector<std::string> parts;
  for (const auto& [kind, value] : setting | std::views::reverse) {
    parts.push_back((kind == control::SettingKind::mem_clock ? "memory " : "") +
                    with_unit(kind, value));
  }
  return parts.empty() ? "default" : text::join(parts, ", ");
}

SearchAxis SearchAxis::of(control::SettingKind kind, const control::AllowedValues& choices) {
  SearchAxis axis{kind, choices.cap.value_or(choices.max), choices.allowed_steps()};
  std::ranges::reverse(axis.values);
  if (!axis.values.empty()) return axis;
  const double step = std::max(1.0, std::round(axis.start / 100));
  for (int steps = 0; std::floor(axis.start) - steps * step >= std::max(choices.min, 1.0); ++steps)
    axis.values.push_back(std::floor(axis.start) - steps * step);
  return axis;
}

std::vector<SearchAxis> search_axes(const std::vector<control::SettingState>& states,
                                    bool is_jetson) {
  using enum control::SettingKind;
  std::vector<SearchAxis> axes;
  const auto add = [&](control::SettingKind kind) {
    const auto& choices = states.at(static_cast<std::size_t>(kind)).choices;
    if (choices) axes.push_back(SearchAxis::of(kind, *choices));
  };
  add(gpu_clock);
  if (axes.empty()) add(power_limit);
  if (is_jetson) add(mem_clock);
  return axes;
}

std::optional<Candidate> next_candidate(const std::vector<SearchAxis>& axes, const Effects& effects,
                                        double max_slowdown) {
  for (const SearchAxis& axis : axes) {
    if (auto next = AxisSearch(axis, {}, effects, max_slowdown).next()) return next;
  }
  if (axes.size() < 2) return std::nullopt;
  Effects second = effects;
  std::erase_if(second, [&](const auto& entry) {
    return entry.first.contains(axes.front().kind) || !entry.second.clearly_saves();
  });
  // The cheapest value may leave no slowdown for the first axis, so one within half is tried too.
  for (const double bound : {max_slowdown, max_slowdown / 2}) {
    const auto* const base = cheapest_within(second, bound);
    if (base == nullptr) break;
    if (auto next = AxisSearch(axes.front(), base->first, effects, max_slowdown).next())
      return next;
  }
  return std::nullopt;
}

const Effects::value_type* cheapest_within(const Effects& effects, double max_slowdown) {
  const Effects::value_type* best = nullptr;
  for (const auto& entry : effects) {
    if (entry.second.slowdown <= max_slowdown &&
        (best == nullptr || entry.second.extra_energy <= best->second.extra_energy)) {
      best = &entry;
    }
  }
  return best;
}

}  // namespace gwatt::app

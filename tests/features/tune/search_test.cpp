#include "features/tune/search.hpp"

#include <gtest/gtest.h>

namespace gwatt::app {
namespace {

// Returns the power limits that are tried, in their order, from 300 W down in steps of 3 W.
std::vector<double> limits_tried(const std::function<Effect(double)>& effect_at, double bound) {
  const SearchAxis axis = SearchAxis::of(control::SettingKind::power_limit, {100, 400, {}, 300});
  Effects effects;
  std::vector<double> tried;
  while (const auto next = next_candidate({axis}, effects, bound)) {
    effects[next->setting] = effect_at(tried.emplace_back(next->setting.begin()->second));
  }
  return tried;
}

TEST(Search, CrossesAPlateauInLongStridesAndEndsNearTheBound) {
  const auto slower_below_200 = [](double watts) {
    return Effect{std::max(200 - watts, 0.0) / 400, 0, std::min(watts - 200, 0.0) / 200};
  };
  // 165 W is 8.75 % slower, and 4.75 % lies 54 % of the way there from 195 W's 1.25 %.
  EXPECT_EQ(limits_tried(slower_below_200, 0.05),
            (std::vector<double>{285, 255, 225, 195, 165, 180}));
}

TEST(Search, EndsOnceTheEnergyRisesAgain) {
  const auto cheapest_at_250 = [](double watts) {
    return Effect{(300 - watts) / 1000, 0, std::abs(watts - 250) / 500 - 0.1};
  };
  EXPECT_EQ(limits_tried(cheapest_at_250, 5), (std::vector<double>{285, 255, 225}));
}

}  // namespace
}  // namespace gwatt::app

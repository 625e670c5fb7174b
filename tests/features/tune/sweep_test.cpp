#include "features/tune/sweep.hpp"

#include <gtest/gtest.h>

namespace gwatt::app {
namespace {

// Two runs take the same time, and their joules lie `spread` above and below the mean.
Trial trial_at(double clock, double seconds, double joules, double spread = 0) {
  Trial trial{{}, {seconds, seconds}, {joules - spread, joules + spread}, {}, {}};
  if (clock > 0) trial.setting[control::SettingKind::gpu_clock] = clock;
  return trial;
}

// The default takes 100 s and 1000 J, and a setting may be 5 % slower.
Sweep sweep_of(std::vector<Trial> trials) {
  trials.insert(trials.begin(), trial_at(0, 100, 1000));
  return {.command = "job",
          .is_complete = true,
          .trials = std::move(trials),
          .gpus = {0},
          .may_have_used_gpu = true};
}

std::string choice_of(const Sweep& sweep) {
  return sweep.recommended() != nullptr ? sweep.recommended()->title() : "none";
}

TEST(Estimate, HasStudentsIntervalFromTwoRunsOn) {
  EXPECT_NEAR(Estimate::of({9.0, 11.0}).error.number_or(0), 12.706, 0.001);
  EXPECT_NEAR(Estimate::of({9.0, 10.0, 11.0}).error.number_or(0), 4.303 / std::sqrt(3), 0.001);
  EXPECT_EQ(Estimate::of({9.0}).mean.number(), 9);
  EXPECT_FALSE(Estimate::of({9.0}).error.present());
  EXPECT_EQ(Estimate::of({9.0, Reason::lost}).mean.reason(), Reason::lost);
}

TEST(Estimate, ErrorsAddAsSquares) {
  EXPECT_TRUE((Estimate{100.0, 3.0}.overlaps({105.0, 4.0})));
  EXPECT_FALSE((Estimate{100.0, 3.0}.overlaps({105.1, 4.0})));
}

TEST(Sweep, RecommendsTheCheapestWithinTheSlowdown) {
  const Sweep sweep =
      sweep_of({trial_at(1800, 101, 900), trial_at(1500, 105, 800), trial_at(1200, 105.1, 700)});
  EXPECT_EQ(choice_of(sweep), "1500 MHz");
  EXPECT_EQ(sweep.verdict(), std::vector<std::string>{"1500 MHz: 20% less energy, 5% slower."});
}

TEST(Sweep, KeepsTheDefaultAndNamesTheNextTrade) {
  const Sweep sweep = sweep_of({trial_at(900, 200, 500), trial_at(1200, 149.6, 600)});
  EXPECT_EQ(choice_of(sweep), "default");
  EXPECT_TRUE(sweep.verdict().at(0).starts_with("Keep the default"));
  EXPECT_EQ(sweep.verdict().at(1),
            "The next is 1200 MHz: 40% less energy, 50% slower. --max-slowdown 50 allows that.");
}

TEST(Sweep, TheSlowdownThatTheNextTradeNeedsIsNotRoundedPastAWholePercent) {
  EXPECT_TRUE(sweep_of({trial_at(1200, 107, 600)})
                  .verdict()
                  .at(1)
                  .ends_with("--max-slowdown 7 allows that."));
}

TEST(Sweep, KeepsTheDefaultIfTheSavingIsWithinTheSpread) {
  // The error of two runs is 12.7 times their distance from the mean.
  EXPECT_EQ(choice_of(sweep_of({trial_at(1500, 102, 900, 7.8)})), "1500 MHz");
  const Sweep unclear = sweep_of({trial_at(1500, 102, 900, 7.9)});
  EXPECT_EQ(choice_of(unclear), "default");
  EXPECT_TRUE(unclear.verdict().at(1).starts_with(
      "The default's energy is within the spread of the repeats of: 1500 MHz."));
}

TEST(Sweep, NeverRecommendsASettingThatWasNotReached) {
  Trial missed = trial_at(1500, 100, 500);
  missed.flags = {"not_reached"};
  const Sweep sweep = sweep_of({missed, trial_at(1800, 101, 900)});
  EXPECT_EQ(choice_of(sweep), "1800 MHz");
  EXPECT_TRUE(sweep.verdict().back().ends_with("left out: 1500 MHz."));
  EXPECT_EQ(choice_of(sweep_of({missed})), "none");
}

TEST(Sweep, RecommendsNothingForACommandThatRanElsewhere) {
  Summary run;
  run.gpus[0].used = false;
  run.gpus[1].used = true;
  Sweep sweep = sweep_of({trial_at(1500, 101, 800)});
  sweep.note_gpus(run);
  EXPECT_EQ(choice_of(sweep), "none");
  EXPECT_NE(sweep.verdict().at(0).find("Give --gpu 1"), std::string::npos);
}

TEST(Sweep, TheFrontLeavesOutWhatIsBothSlowerAndDearer) {
  const Sweep sweep = sweep_of({trial_at(1500, 110, 800), trial_at(900, 200, 850)});
  EXPECT_TRUE(sweep.is_pareto_optimal(sweep.trials[0]));
  EXPECT_TRUE(sweep.is_pareto_optimal(sweep.trials[1]));
  EXPECT_FALSE(sweep.is_pareto_optimal(sweep.trials[2]));
}

TEST(Sweep, SpreadsItsSettingsFromAThirdOfTheHighest) {
  EXPECT_EQ(spaced_values(control::SettingKind::power_limit, {100, 700, {}, 600}, 3),
            (std::vector<double>{200, 400, 600}));
}

}  // namespace
}  // namespace gwatt::app

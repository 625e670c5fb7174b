#include <gtest/gtest.h>

#include <cmath>
#include <tuple>

#include "pipeline/progress/counter_rate.hpp"
#include "pipeline/progress/step_pace.hpp"

namespace gwatt::app {
namespace {

TEST(CounterRate, AStepLongerThanATickOrTheWindowHasItsTrueRate) {
  for (const int step_seconds : {1, 7, 50}) {
    CounterRate rate;
    for (int second = 3; second < 400; ++second) {
      rate.add(second, std::floor(static_cast<double>(second) / step_seconds), {100.0 * second});
      if (second < 2 * step_seconds + 3) continue;
      ASSERT_DOUBLE_EQ(rate.per_second().number().value_or(0), 1.0 / step_seconds) << second;
      ASSERT_DOUBLE_EQ(rate.joules_per_unit().number().value_or(0), 100 * step_seconds) << second;
    }
  }
}

TEST(CounterRate, AStopReadsZeroAndIsForgottenAndARestartIsPending) {
  CounterRate rate;
  for (int second = 0; second < 15; ++second)
    rate.add(second, std::min(second, 10), {1.0 * second});
  EXPECT_EQ(rate.per_second(), Value(0.0));
  EXPECT_FALSE(rate.joules_per_unit().present());
  rate.add(600, 10, {});
  for (const int second : {601, 602}) rate.add(second, 3 * second, {});
  EXPECT_EQ(rate.per_second(), Value(3.0));
  rate.add(603, 2, {});
  EXPECT_EQ(rate.per_second(), Value(Reason::pending));
}

using PaceVerdict = StepPace::WaitKind;

// The verdict on the last of these waits, through all of which the job draws `watts`.
PaceVerdict after(StepPace& pace, const std::vector<double>& waits, double watts = 0,
                  double workers = 1) {
  PaceVerdict verdict = PaceVerdict::step;
  for (const double seconds : waits) verdict = pace.add({seconds, seconds * watts}, workers);
  return verdict;
}

TEST(StepPace, TheWaitAfterAllRanksHaveCountedIsNoPause) {
  StepPace pace;
  const std::vector<double> round{0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 5};
  EXPECT_EQ(after(pace, round, 0, 8), PaceVerdict::uncertain);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(after(pace, round, 0, 8), PaceVerdict::step);
  EXPECT_EQ(after(pace, {16}, 0, 8), PaceVerdict::pause);
}

TEST(StepPace, AWaitAfterAWarmUpStepProvesToBeAPause) {
  StepPace pace;
  EXPECT_EQ(after(pace, {0.1, 5}), PaceVerdict::uncertain);
  EXPECT_EQ(after(pace, {0.2, 0.2, 0.2}), PaceVerdict::uncertain_was_pause);
  EXPECT_EQ(after(pace, {2}), PaceVerdict::pause);
}

TEST(StepPace, AWaitOfSecondsAtFullPowerIsAStep) {
  for (const auto& [seconds, watts, verdict] : {std::tuple(2.0, 500.0, PaceVerdict::step),
                                                {2, 100, PaceVerdict::pause},
                                                {60, 500, PaceVerdict::pause}}) {
    StepPace pace;
    after(pace, {0.2, 0.2, 0.2, 0.2}, 500);
    EXPECT_EQ(after(pace, {seconds}, watts), verdict);
  }
}

}  // namespace
}  // namespace gwatt::app

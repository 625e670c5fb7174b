#include "analysis/activity.hpp"

#include <gtest/gtest.h>

namespace gwatt::analysis {
namespace {

struct Worker {
  unsigned pid;
  Value util;
  Value age = {};
};

Reading reading_at(double time, const Value& watts, double util, const std::vector<Worker>& workers,
                   const Value& counter = {}) {
  Reading reading{{}, time};
  Gpu& gpu = reading.snapshot.gpus.emplace_back();
  gpu[GpuField::power] = watts;
  gpu[GpuField::energy] = counter;
  gpu[GpuField::gpu_util] = util;
  gpu.processes.missing.reset();
  for (const Worker& worker : workers) {
    Process& process = gpu.processes.items.emplace_back();
    process[ProcessField::pid] = worker.pid;
    process[ProcessField::gpu_util] = worker.util;
    process[ProcessField::age] = worker.age;
  }
  return reading;
}

const GpuTrack& track(const Activity& activity) {
  return activity.track_of(activity.snapshot().gpus.at(0));
}

TEST(Activity, TheCounterDecidesUnlessItIsResetOrStuck) {
  Activity activity;
  double time = 0;
  for (const double counter : {5000, 5250, 10, 10})
    activity.add(reading_at(time++, 100.0, 50, {}, counter));
  EXPECT_EQ(track(activity).energy, Value(250.0 + 100 + 100));
}

TEST(Activity, ACounterOfAnyStepGivesTheSameEnergyAtAnyPace) {
  for (const int step_ticks : {1, 2, 25, 1000}) {
    for (const double tick_seconds : {0.2, 1.0}) {
      Activity activity;
      for (int tick = 0; tick <= 100; ++tick) {
        const double counter = 100 * tick_seconds * (tick - tick % step_ticks);
        activity.add(reading_at(tick * tick_seconds, 100.0, 50, {}, counter));
      }
      EXPECT_NEAR(track(activity).energy.number().value_or(0), 1e4 * tick_seconds, 1e-3)
          << step_ticks;
    }
  }
}

TEST(Activity, TimeInWhichAGpuIsNotSeenIsNeitherIdleNorWatched) {
  Activity activity;
  for (int second = 0; second <= 20; ++second) {
    Reading reading = reading_at(second, 100.0, 0, {{1, 0.0}});
    if (second == 5) reading.snapshot.gpus.clear();
    if (second == 10) reading.snapshot.gpus[0].set_state(GpuState::stalled);
    activity.add(reading);
  }
  EXPECT_EQ(track(activity).processes.at(0).idle_since, 11);
  EXPECT_EQ(track(activity).seconds, 16);
  EXPECT_EQ(track(activity).energy, Value(1600.0));
}

TEST(Activity, TheTotalHasEachFieldOfTheGpusThatGiveIt) {
  Reading reading = reading_at(0, 100.0, 40, {});
  reading.snapshot.gpus.push_back(reading_at(0, 50.0, 0, {}).snapshot.gpus[0]);
  reading.snapshot.gpus[1][GpuField::gpu] = 1;
  reading.snapshot.gpus[1][GpuField::gpu_util] = {};
  Activity activity;
  activity.add(reading);
  EXPECT_EQ(activity.total()[GpuField::gpu_util], Value(40.0));
  EXPECT_EQ(activity.total()[GpuField::power], Value(150.0));
}

TEST(Activity, CountersThatAreNoLongerReadGo) {
  Activity activity;
  activity.add({{}, 0, false, true, {{{"1", "job", {7}, {{"/steps", 1}}, {}}}}});
  activity.add({{}, 5});
  EXPECT_NE(activity.program_of(7), nullptr);
  activity.add({{}, 60});
  EXPECT_EQ(activity.program_of(7), nullptr);
}

TEST(Activity, ProcessesShareByUtilisationAndIdlePowerEvenly) {
  Activity activity;
  activity.add(reading_at(0, 200.0, 80, {{1, 60.0}, {2, 20.0}}));
  activity.add(reading_at(2, 400.0, 80, {{1, 60.0}, {2, 20.0}}));
  activity.add(reading_at(3, 60.0, 0, {{2, 0.0}, {1, 0.0}}));
  EXPECT_EQ(track(activity).energy, Value(600.0 + 230));
  EXPECT_EQ(track(activity).processes.at(0).energy, Value(150.0 + 115));
  EXPECT_EQ(track(activity).processes.at(1).energy, Value(450.0 + 115));
}

TEST(Activity, WhatCannotBeToldHasNoNumber) {
  Activity shared, without_power, without_clock;
  for (const double time : {0, 1}) {
    shared.add(reading_at(time, 200.0, 80, {{1, {}}, {2, {}}}));
    without_power.add(reading_at(time, Reason::no_permission, 80, {{1, 80.0}}));
    Reading counted = reading_at(time, 200.0, 0, {{1, 0.0}});
    counted.has_clock = false;
    without_clock.add(counted);
  }
  EXPECT_EQ(track(shared).processes.at(0).energy, Value(Reason::unsupported));
  EXPECT_FALSE(track(shared).processes.at(0).idle_since);
  EXPECT_EQ(track(without_power).processes.at(0).energy, Value(Reason::no_permission));
  EXPECT_FALSE(track(without_clock).energy.present());
  EXPECT_FALSE(track(without_clock).processes.at(0).idle_since);
}

TEST(Activity, AGapCountsNothingAndLeavesABlank) {
  Activity activity;
  for (const double time : {0, 1, 1000, 1001}) {
    Reading reading = reading_at(time, 100.0, 50, {{1, 50.0}}, time * 100);
    reading.follows_gap = time == 1000;
    activity.add(reading);
  }
  EXPECT_EQ(track(activity).processes.at(0).energy, Value(200.0));
  EXPECT_EQ(track(activity).seconds, 2);
  EXPECT_EQ(track(activity).trends.util.ago(1), 50);
  EXPECT_EQ(track(activity).trends.util.ago(2), std::nullopt);
}

TEST(Activity, AProcessOutlastsAStallButNotItsPidsNextOwner) {
  Activity activity;
  activity.add(reading_at(0, 100.0, 50, {{7, 50.0, 90.0}}));
  activity.add(reading_at(1, 100.0, 50, {{7, 50.0, 91.0}}));
  const std::uint64_t serial = track(activity).processes.at(0).serial;
  Reading stalled = reading_at(2, 100.0, 50, {});
  stalled.snapshot.gpus[0].set_state(GpuState::stalled);
  activity.add(stalled);
  activity.add(reading_at(3, 100.0, 50, {{7, 50.0, 93.0}}));
  EXPECT_EQ(track(activity).processes.at(0).serial, serial);
  EXPECT_EQ(track(activity).processes.at(0).energy, Value(100.0));
  activity.add(reading_at(4, 40.0, 50, {{7, 50.0, 0.5}}));
  EXPECT_NE(track(activity).processes.at(0).serial, serial);
  EXPECT_EQ(track(activity).processes.at(0).energy, Value(70.0));
}

TEST(Trend, KeepsOnlyTheNewest) {
  Trend trend(3);
  for (const double number : {9, 1, 2, 3, 4}) trend.add(number);
  EXPECT_EQ(trend.size(), 3);
  EXPECT_EQ(trend.ago(0), 4);
  EXPECT_EQ(trend.ago(2), 2);
  EXPECT_EQ(trend.peak(), 4);
}

TEST(CounterRate, AStepLongerThanATickOrTheWindowHasItsTrueRate) {
  for (const int step_seconds : {1, 7, 50}) {
    CounterRate rate;
    for (int second = 3; second < 400; ++second) {
      rate.add(second, std::floor(static_cast<double>(second) / step_seconds), {100.0 * second});
      if (second < 2 * step_seconds + 3) continue;
      ASSERT_DOUBLE_EQ(rate.per_second().number().value_or(0), 1.0 / step_seconds) << second;
      ASSERT_DOUBLE_EQ(rate.joules_each().number().value_or(0), 100 * step_seconds) << second;
    }
  }
}

TEST(CounterRate, AStopReadsZeroAndIsForgottenAndARestartIsPending) {
  CounterRate rate;
  for (int second = 0; second < 15; ++second)
    rate.add(second, std::min(second, 10), {1.0 * second});
  EXPECT_EQ(rate.per_second(), Value(0.0));
  EXPECT_FALSE(rate.joules_each().present());
  rate.add(600, 10, {});
  for (const int second : {601, 602}) rate.add(second, 3 * second, {});
  EXPECT_EQ(rate.per_second(), Value(3.0));
  rate.add(603, 2, {});
  EXPECT_EQ(rate.per_second(), Value(Reason::pending));
}

}  // namespace
}  // namespace gwatt::analysis

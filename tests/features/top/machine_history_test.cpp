#include <gtest/gtest.h>

#include "features/top/state/machine_history.hpp"
#include "support/made_up.hpp"

namespace gwatt::app {
namespace {

struct Worker {
  unsigned pid;
  Value util;
  Value age = {};
};

Tick reading_at(double time, const Value& watts, double util, const std::vector<Worker>& workers,
                const Value& counter = {}) {
  Tick reading{.snapshot = {}, .time = time};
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

const WatchedGpu& track(const MachineHistory& history) {
  return history.track_of(history.snapshot().gpus.at(0));
}

TEST(MachineHistory, TheCounterDecidesUnlessItIsResetOrStuck) {
  MachineHistory history;
  double time = 0;
  for (const double counter : {5000, 5250, 10, 10})
    history.add(reading_at(time++, 100.0, 50, {}, counter));
  EXPECT_EQ(track(history).energy, Value(250.0 + 100 + 100));
}

TEST(MachineHistory, ACounterOfAnyStepGivesTheSameEnergyAtAnyPace) {
  for (const int step_ticks : {1, 2, 25, 1000}) {
    for (const double tick_seconds : {0.2, 1.0}) {
      MachineHistory history;
      for (int tick = 0; tick <= 100; ++tick) {
        const double counter = 100 * tick_seconds * (tick - tick % step_ticks);
        history.add(reading_at(tick * tick_seconds, 100.0, 50, {}, counter));
      }
      EXPECT_NEAR(track(history).energy.number().value_or(0), 1e4 * tick_seconds, 1e-3)
          << step_ticks;
    }
  }
}

TEST(MachineHistory, TimeInWhichAGpuIsNotSeenIsNeitherIdleNorWatched) {
  MachineHistory history;
  for (int second = 0; second <= 20; ++second) {
    Tick reading = reading_at(second, 100.0, 0, {{1, 0.0}});
    if (second == 5) reading.snapshot.gpus.clear();
    if (second == 10) reading.snapshot.gpus[0].set_state(GpuState::stalled);
    history.add(reading);
  }
  EXPECT_EQ(track(history).processes.at(0).idle_since, 11);
  EXPECT_EQ(track(history).seconds, 16);
  EXPECT_EQ(track(history).energy, Value(1600.0));
}

TEST(MachineHistory, TheTotalHasEachFieldOfTheGpusThatGiveIt) {
  Tick reading = reading_at(0, 100.0, 40, {});
  reading.snapshot.gpus.push_back(reading_at(0, 50.0, 0, {}).snapshot.gpus[0]);
  reading.snapshot.gpus[1][GpuField::gpu] = 1;
  reading.snapshot.gpus[1][GpuField::gpu_util] = {};
  MachineHistory history;
  history.add(reading);
  EXPECT_EQ(history.total()[GpuField::gpu_util], Value(40.0));
  EXPECT_EQ(history.total()[GpuField::power], Value(150.0));
}

TEST(MachineHistory, CountersThatAreNoLongerReadGo) {
  MachineHistory history;
  history.add({.snapshot = {}, .counters = {{{"1", "job", {7}, {{"/steps", 1}}}}}});
  history.add({.snapshot = {}, .time = 5});
  EXPECT_NE(history.program_of(7), nullptr);
  history.add({.snapshot = {}, .time = 60});
  EXPECT_EQ(history.program_of(7), nullptr);
}

TEST(MachineHistory, ProcessesShareByUtilisationAndIdlePowerEvenly) {
  MachineHistory history;
  history.add(reading_at(0, 200.0, 80, {{1, 60.0}, {2, 20.0}}));
  history.add(reading_at(2, 400.0, 80, {{1, 60.0}, {2, 20.0}}));
  history.add(reading_at(3, 60.0, 0, {{2, 0.0}, {1, 0.0}}));
  EXPECT_EQ(track(history).energy, Value(600.0 + 230));
  EXPECT_EQ(track(history).processes.at(0).energy, Value(150.0 + 115));
  EXPECT_EQ(track(history).processes.at(1).energy, Value(450.0 + 115));
}

TEST(MachineHistory, WhatCannotBeToldHasNoNumber) {
  MachineHistory shared, without_power, without_clock;
  for (const double time : {0, 1}) {
    shared.add(reading_at(time, 200.0, 80, {{1, {}}, {2, {}}}));
    without_power.add(reading_at(time, Reason::no_permission, 80, {{1, 80.0}}));
    Tick counted = reading_at(time, 200.0, 0, {{1, 0.0}});
    counted.clock.has_seconds = false;
    without_clock.add(counted);
  }
  EXPECT_EQ(track(shared).processes.at(0).energy, Value(Reason::unsupported));
  EXPECT_FALSE(track(shared).processes.at(0).idle_since);
  EXPECT_EQ(track(without_power).processes.at(0).energy, Value(Reason::no_permission));
  EXPECT_FALSE(track(without_clock).energy.present());
  EXPECT_FALSE(track(without_clock).processes.at(0).idle_since);
}

TEST(MachineHistory, AGapCountsNothingAndLeavesABlank) {
  MachineHistory history;
  for (const double time : {0, 1, 1000, 1001}) {
    Tick reading = reading_at(time, 100.0, 50, {{1, 50.0}}, time * 100);
    reading.follows_gap = time == 1000;
    history.add(reading);
  }
  EXPECT_EQ(track(history).processes.at(0).energy, Value(200.0));
  EXPECT_EQ(track(history).seconds, 2);
  EXPECT_EQ(track(history).trends.util.ago(1), 50);
  EXPECT_EQ(track(history).trends.util.ago(2), std::nullopt);
}

TEST(MachineHistory, AProcessOutlastsAStallButNotItsPidsNextOwner) {
  MachineHistory history;
  history.add(reading_at(0, 100.0, 50, {{7, 50.0, 90.0}}));
  history.add(reading_at(1, 100.0, 50, {{7, 50.0, 91.0}}));
  const std::uint64_t serial = track(history).processes.at(0).serial;
  Tick stalled = reading_at(2, 100.0, 50, {});
  stalled.snapshot.gpus[0].set_state(GpuState::stalled);
  history.add(stalled);
  history.add(reading_at(3, 100.0, 50, {{7, 50.0, 93.0}}));
  EXPECT_EQ(track(history).processes.at(0).serial, serial);
  EXPECT_EQ(track(history).processes.at(0).energy, Value(100.0));
  history.add(reading_at(4, 40.0, 50, {{7, 50.0, 0.5}}));
  EXPECT_NE(track(history).processes.at(0).serial, serial);
  EXPECT_EQ(track(history).processes.at(0).energy, Value(70.0));
}

TEST(MachineHistory, FollowsAGpuWhoseIndexShifts) {
  const Gpu first = made_up::gpu({{GpuField::uuid, "GPU-a"}, {GpuField::power, 100}});
  const Gpu second = made_up::gpu({{GpuField::uuid, "GPU-b"}, {GpuField::power, 300}});
  const auto gpus_at = [&](int at) {
    return at <= 5 ? std::vector{first, second} : std::vector{second};
  };
  MachineHistory history;
  made_up::play(made_up::ticks(10, gpus_at), history);
  const Gpu& shown = history.snapshot().gpus.back();
  EXPECT_EQ(shown.index(), 1);
  EXPECT_EQ(history.track_of(shown).energy, Value(3000.0));
}

TEST(Trend, KeepsOnlyTheNewest) {
  Trend trend(3);
  for (const double number : {9, 1, 2, 3, 4}) trend.add(number);
  EXPECT_EQ(trend.size(), 3);
  EXPECT_EQ(trend.ago(0), 4);
  EXPECT_EQ(trend.ago(2), 2);
  EXPECT_EQ(trend.peak(), 4);
}

}  // namespace
}  // namespace gwatt::app

// The ledger against a made-up sensor, behind which the true energy is known.

#include "lib/energy/sensor_history.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gwatt::energy {
namespace {

// Power steps from `low` to `high` at `on`, and back at `off`. The sensor updates every 0.1 s.
struct Burst {
  double low = 0, high = 0, on = 0, off = 0, phase = 0;

  [[nodiscard]] double joules(double time) const {
    return low * time + (high - low) * std::clamp(time - on, 0.0, off - on);
  }

  [[nodiscard]] PowerReading read(double time, bool has_counter) const {
    const double updated = std::floor((time - phase) * 10) / 10 + phase;
    return {(joules(updated) - joules(updated - 0.025)) / 0.025,
            has_counter ? Value(joules(updated)) : Value()};
  }

  [[nodiscard]] SensorEnergy measure(double interval, bool has_counter) const {
    SensorHistory ledger;
    for (double time = on - 0.003; time < off + 0.13 + interval;) {
      ledger.add({time, {{read(time, has_counter), 0, {}, {}}}, {}});
      time += time < on + 0.125 || (time > off && time < off + 0.125) ? 0.025 : interval;
    }
    WindowAccumulator account;
    ledger.add_window(account, ledger.edge(on), ledger.edge(off));
    return ledger.measure(account).gpus.at(0);
  }
};

double between(std::mt19937& random, double least, double most) {
  return std::uniform_real_distribution(least, most)(random);
}

TEST(SensorHistory, ASteadyLoadIsWithinOnePercentAtAnyPhaseAndPace) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const double seconds = between(random, 1, 20);
    const Burst steady{300, 300, 50, 50 + seconds, between(random, 0, 0.1)};
    const SensorEnergy reading = steady.measure(between(random, 0.02, 0.5), true);
    EXPECT_NEAR(reading.energy.number().value_or(0), 300 * seconds, 3 * seconds);
    EXPECT_EQ(reading.energy_method.text_or(""), "counter");
    EXPECT_FALSE(reading.flags.counter_disagrees || reading.flags.gap);
  }
}

TEST(SensorHistory, AWindowWithinOneStepOfTheCounterGoesByThePower) {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    const Burst steady{300, 300, 50, 50.00002, between(random, 0, 0.1)};
    EXPECT_NEAR(steady.measure(0.1, true).mean_power.number().value_or(0), 300, 3);
  }
}

// This sensor is calibrated, so the rest of the stated error must do.
TEST(SensorHistory, TheErrorCoversABurstThatBeginsAndEndsWithTheWindow) {
  std::mt19937 random(2);
  for (const bool has_counter : {true, false}) {
    int covered = 0;
    double bias = 0;
    constexpr int rounds = 500;
    for (int round = 0; round < rounds; ++round) {
      const double seconds = between(random, 0.2, 3);
      const Burst burst{70, 700, 50, 50 + seconds, between(random, 0, 0.1)};
      const SensorEnergy reading = burst.measure(0.1, has_counter);
      const double joules = reading.energy.number().value_or(0);
      const double error = reading.energy_error.number().value_or(0) - 0.05 * joules;
      covered += std::abs(joules - 700 * seconds) <= error ? 1 : 0;
      bias += (joules / (700 * seconds) - 1) / rounds;
      EXPECT_FALSE(reading.flags.counter_disagrees);
    }
    // Two bare readings of the counter would be 4 % low on average.
    EXPECT_LT(std::abs(bias), has_counter ? 0.01 : 0.07);
    EXPECT_GE(covered, rounds * 95 / 100) << has_counter;
  }
}

}  // namespace
}  // namespace gwatt::energy

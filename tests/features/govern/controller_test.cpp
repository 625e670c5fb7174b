// The governor's controller, in simulated time.
#include <gtest/gtest.h>

#include "support/simulated_server.hpp"

namespace gwatt::test {
namespace {

using app::Controller;
using app::GovernorReport;
using control::SettingKind;
using control::SettingValues;

double value_of(const SettingValues& setting, SettingKind kind, double usual) {
  return setting.contains(kind) ? setting.at(kind) : usual;
}

double clock_of(const SettingValues& setting) {
  return value_of(setting, SettingKind::gpu_clock, 1980);
}

app::SearchAxis h100_clocks() {
  app::SearchAxis axis{SettingKind::gpu_clock, 1980, {}};
  for (int clock = 1980; clock >= 345; clock -= 15) axis.values.push_back(clock);
  return axis;
}

// `bound_share` of a step's time is in inverse proportion to the clock.
Response response_at(double clock, double bound_share) {
  const double share = clock / 1980;
  return {1 - bound_share + bound_share / share, 150 + 450 * share * share};
}

// With half of it bound by the clock, 1800 MHz is 5 % slower, and saves 1 - 1.05 * 521.9 / 600.
constexpr double best_saving_of_training = 0.0867;
SimulatedTraining training(unsigned seed = 1) {
  return {.curve = [](const auto& setting, double) { return response_at(clock_of(setting), 0.5); },
          .gpu = SimulatedGpu(seed)};
}

Controller controller_with(const app::GovernorBounds& bounds = {}) {
  Controller controller(bounds);
  controller.set_axes({h100_clocks()});
  return controller;
}

GovernorReport report_of(const Controller& controller) {
  GovernorReport report;
  controller.fill(report);
  return report;
}

// An error is two standard deviations, so one run in twenty is outside it. This allows three.
void expect_truth_within_errors(const Controller& controller, const Outcome& truth) {
  const GovernorReport report = report_of(controller);
  EXPECT_NEAR(report.saved_energy, truth.default_joules - truth.joules,
              1.5 * report.saved_energy_error);
  EXPECT_NEAR(report.slowdown, truth.slowdown(), 1.5 * report.slowdown_error);
}

TEST(Controller, SettlesWithinTwoMinutesAndKeepsTheBoundAtEveryMoment) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    SimulatedTraining job = training(seed);
    Controller controller = controller_with();
    for (int second = 1; second <= 900; ++second) {
      govern_until(second, job, controller);
      ASSERT_LT(job.gpu.outcome.slowdown(), 0.055) << second;
    }
    EXPECT_LT(report_of(controller).settled_after.number_or(HUGE_VAL), 120);
    EXPECT_GT(job.gpu.outcome.saving(), 0.75 * best_saving_of_training);
    expect_truth_within_errors(controller, job.gpu.outcome);
  }
}

TEST(Controller, KeepsTheDefaultWhenNothingIsCheaper) {
  SimulatedTraining job{[](const auto& setting, double) {
    return Response{response_at(clock_of(setting), 0.1).time, 300};
  }};
  Controller controller = controller_with();
  govern_until(900, job, controller);
  EXPECT_TRUE(report_of(controller).settings.front().is_chosen);
  EXPECT_GT(job.gpu.outcome.saving(), -0.005);
}

TEST(Controller, ChangesNothingWithoutProgress) {
  SimulatedTraining job = training();
  job.start_up = HUGE_VAL;
  Controller controller = controller_with();
  govern_until(300, job, controller);
  EXPECT_FALSE(controller.has_measured());
  EXPECT_TRUE(report_of(controller).trials.empty());
  EXPECT_EQ(job.gpu.outcome.slowdown(), 0);
}

TEST(Controller, StartsFromTheClockThatTheGpuReaches) {
  SimulatedTraining job = training();
  Controller controller = controller_with();
  controller.add({});
  while (controller.wanted().empty() && job.gpu.now < 60) {
    app::JobReading reading = job.advance();
    reading.gpu_clock = 1500;
    controller.add(reading);
  }
  EXPECT_EQ(clock_of(controller.wanted()), 1425);
}

TEST(Controller, ReturnsToTheDefaultForEachEvaluation) {
  SimulatedTraining job = training();
  job.epoch = 60, job.pause = 15;
  Controller controller = controller_with();
  for (int epoch = 1; epoch <= 20; ++epoch) {
    govern_until(60 * epoch - 12.5, job, controller);
    EXPECT_TRUE(controller.wanted().empty());
    govern_until(60 * epoch, job, controller);
  }
  EXPECT_EQ(report_of(controller).phases, 1);
  EXPECT_GT(job.gpu.outcome.saving(), 0.5 * best_saving_of_training);
  expect_truth_within_errors(controller, job.gpu.outcome);
}

TEST(Controller, KeepsTheBoundIfOnlyThePausesAreBoundByTheClock) {
  for (const auto& [step_seconds, epoch] : {std::pair{0.1, 8.0}, {1.0, 30.0}, {5.0, 60.0}}) {
    SimulatedTraining job{
        [](const auto& setting, double) { return response_at(clock_of(setting), 0); }};
    job.step_seconds = step_seconds, job.epoch = epoch, job.pause = epoch / 4;
    Controller controller = controller_with();
    govern_until(2400, job, controller);
    EXPECT_LT(job.gpu.outcome.slowdown(), 0.055) << step_seconds;
    EXPECT_GT(job.gpu.outcome.saving(), 0.05) << step_seconds;
    expect_truth_within_errors(controller, job.gpu.outcome);
  }
}

TEST(Controller, AllowsForStallsThatRecur) {
  using Case = std::array<double, 3>;
  for (const auto& [step_seconds, steps, stall] :
       {Case{0.1, 100, 0.8}, {1, 30, 1.5}, {1, 4, 1.6}, {5, 20, 9}, {0.01, 16, 0.7}}) {
    SimulatedTraining job = training();
    job.step_seconds = step_seconds, job.steps_between_stalls = steps, job.stall = stall;
    Controller controller = controller_with();
    govern_until(3600, job, controller);
    SCOPED_TRACE(testing::PrintToString(Case{step_seconds, steps, stall}));
    EXPECT_LT(job.gpu.outcome.slowdown(), 0.055);
    EXPECT_GT(job.gpu.outcome.saving(), step_seconds < 5 ? 0.4 * best_saving_of_training : 0);
    expect_truth_within_errors(controller, job.gpu.outcome);
  }
}

TEST(Controller, OneHiccupDoesNotEndTheSearch) {
  for (const double second : {17.0, 19.0, 21.0, 24.0, 28.0, 33.0, 38.0}) {
    SimulatedTraining job = training();
    Controller controller = controller_with();
    govern_until(second, job, controller);
    job.step_left += 0.7;
    govern_until(1200, job, controller);
    EXPECT_GT(job.gpu.outcome.saving(), 0.6 * best_saving_of_training) << second;
  }
}

TEST(Controller, SearchesAgainWhenTheJobChanges) {
  SimulatedTraining job{[](const auto& setting, double time) {
    return response_at(clock_of(setting), time < 400 ? 0.05 : 1);
  }};
  Controller controller = controller_with();
  govern_until(400, job, controller);
  EXPECT_GT(job.gpu.outcome.saving(), 0.3);
  govern_until(410, job, controller);
  EXPECT_GT(clock_of(controller.wanted()), 1700);
  govern_until(1200, job, controller);
  EXPECT_EQ(report_of(controller).phases, 2);
  EXPECT_LT(job.gpu.outcome.slowdown(), 0.05);
}

TEST(Controller, GivesUpASettingThatStallsTheJob) {
  for (const double step_seconds : {0.1, 1.0}) {
    SimulatedTraining job{[](const auto& setting, double) {
      return Response{clock_of(setting) < 1700 ? 8.0 : 1.0,
                      response_at(clock_of(setting), 0).watts};
    }};
    job.step_seconds = step_seconds;
    Controller controller = controller_with();
    govern_until(1200, job, controller);
    EXPECT_LT(job.gpu.outcome.slowdown(), 0.03) << step_seconds;
    EXPECT_GT(job.gpu.outcome.saving(), 0.1) << step_seconds;
  }
}

TEST(Controller, KeepsTheBoundForNoisyJobsAndLongSteps) {
  for (const auto& [step_seconds, noise] : {std::pair{0.1, 0.3}, {1.0, 0.15}, {12.0, 0.02}}) {
    SimulatedTraining job = training();
    job.step_seconds = step_seconds, job.noise = noise;
    Controller controller = controller_with();
    govern_until(2400, job, controller);
    EXPECT_LT(job.gpu.outcome.slowdown(), 0.06) << step_seconds;
    EXPECT_GT(job.gpu.outcome.saving(), 0) << step_seconds;
    expect_truth_within_errors(controller, job.gpu.outcome);
  }
}

TEST(Controller, StaysRightAndSmallOverManyHours) {
  SimulatedTraining job = training();
  Controller controller = controller_with();
  govern_until(5 * 3600, job, controller);
  EXPECT_LT(job.gpu.outcome.slowdown(), 0.05);
  EXPECT_GT(job.gpu.outcome.saving(), 0.85 * best_saving_of_training);
  EXPECT_EQ(report_of(controller).trials.size(), app::TrialLog::max_trials);
  expect_truth_within_errors(controller, job.gpu.outcome);
}

// Memory at 2133 MHz is free and saves 1.5 W of 15. The GPU at 1800 MHz then saves 8 % more.
TEST(Controller, LowersBothClocksOfAJetson) {
  SimulatedTraining job{[](const auto& setting, double) {
    const double memory = value_of(setting, SettingKind::mem_clock, 3199);
    const Response gpu = response_at(clock_of(setting), 0.5);
    return Response{gpu.time * std::max(2133 / memory, 1.0),
                    gpu.watts / 40 - 1.5 * (3199 - memory) / 1066};
  }};
  Controller controller({});
  controller.set_axes({h100_clocks(), {SettingKind::mem_clock, 3199, {3199, 2133, 665}}});
  govern_until(900, job, controller);
  const GovernorReport report = report_of(controller);
  const auto best = std::ranges::find(report.settings, true, &GovernorReport::Setting::is_chosen);
  EXPECT_EQ(value_of(best->values, SettingKind::mem_clock, 0), 2133);
  EXPECT_NEAR(clock_of(best->values), 1815, 45);
  EXPECT_LT(job.gpu.outcome.slowdown(), 0.05);
}

// A request takes 4 s, so these rates give batches of about 4, and then more than the server takes.
double bursts(double time) { return std::fmod(time, 150) < 130 ? 1 : 10; }

TEST(ServerController, KeepsItsBoundUnderBursts) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    SimulatedServer server{bursts, SimulatedGpu(seed), std::mt19937(seed)};
    const SimulatedServer twin = server;
    Controller controller = controller_with();
    for (double queue = 0; server.gpu.now < 1800; queue = server.shown.queue) {
      govern_until(server.gpu.now + 0.4, server, controller);
      ASSERT_TRUE(server.shown.queue <= 1.25 * queue || controller.wanted().empty());
      ASSERT_TRUE(server.gpu.now < 60 || server.slowdown() < 0.055) << server.gpu.now;
    }
    const double saving = server.saving_against(twin);
    const GovernorReport report = report_of(controller);
    const double at_default = server.gpu.outcome.joules / (1 - saving);
    EXPECT_GT(saving, 0.25);
    EXPECT_NEAR(report.saved_energy / at_default, saving, report.saved_energy_error / at_default);
    EXPECT_NEAR(report.slowdown, server.slowdown(), report.slowdown_error);
  }
}

TEST(ServerController, SearchesAgainWhenTheLoadStaysHigh) {
  SimulatedServer server{[](double time) { return time < 400 ? 0.7 : 5; }};
  Controller controller = controller_with();
  govern_until(800, server, controller);
  const double joules = server.gpu.outcome.joules;
  govern_until(1400, server, controller);
  EXPECT_LT(server.slowdown(), 0.05);
  EXPECT_LT((server.gpu.outcome.joules - joules) / 600, 0.85 * server.watts(22, 1980));
}

TEST(ServerController, LearnsALighterLoad) {
  for (const double drop : {20.0, 35.0, 50.0, 200.0}) {
    SimulatedServer server{[](double) { return 0; }};
    Controller controller = controller_with();
    while (server.gpu.now < 600) {
      server.requests.assign(server.gpu.now < drop ? 16 : 2, 1000);
      govern_until(server.gpu.now + 0.4, server, controller);
    }
    const GovernorReport report = report_of(controller);
    EXPECT_GT(report.trials.back().end, 590) << drop;
    EXPECT_LT(server.slowdown(), 0.055) << drop;
  }
}

TEST(ServerController, GovernsASaturatedServerWhoseQueueIsSteady) {
  SimulatedServer server{[](double) { return 0; }};
  Controller controller = controller_with();
  for (std::size_t tick = 0; tick < 600; ++tick) {
    server.requests.assign(56 + tick % 2, 1000);
    govern_until(server.gpu.now + 0.4, server, controller);
  }
  EXPECT_LT(server.gpu.outcome.joules, 0.9 * 300 * server.watts(32, 1980));
}

TEST(ServerController, MeasuresLongRequestsWithGapsBetweenThem) {
  struct Chat : SimulatedServer {
    app::JobReading advance() { return advance_chat(6); }
  } server{{[](double) { return 0; }}};
  Controller controller = controller_with();
  govern_until(3600, server, controller);
  const GovernorReport report = report_of(controller);
  EXPECT_LT(server.slowdown(), 0.055);
  EXPECT_GT(report.saved_energy, 0.3 * server.gpu.outcome.joules);
  EXPECT_NEAR(report.slowdown, server.slowdown(), std::max(report.slowdown_error, 0.005));
}

// At the default a token takes 20.4 ms, so 25 ms allows far more than 5 %.
TEST(ServerController, UsesALatencyBoundAndKeepsIt) {
  SimulatedServer server{[](double) { return 1; }};
  Controller controller = controller_with({std::nullopt, 0.025});
  govern_until(900, server, controller);
  EXPECT_LT(server.shown.latency_sum / server.shown.latency_count, 0.025);
  EXPECT_GT(server.slowdown(), 0.03);

  SimulatedServer late{[](double) { return 1; }};
  Controller strict = controller_with({std::nullopt, 0.015});
  govern_until(300, late, strict);
  EXPECT_EQ(report_of(strict).saved_energy_error, 0);
}

TEST(ServerController, LowersAnIdleServerOnlyIfAsked) {
  for (const bool lowers_idle : {false, true}) {
    SimulatedServer server{[](double time) { return std::fmod(time, 200) < 30 ? 2 : 0; }};
    const SimulatedServer twin = server;
    Controller controller = controller_with({0.05, std::nullopt, lowers_idle});
    govern_until(190, server, controller);
    EXPECT_EQ(clock_of(controller.wanted()), lowers_idle ? 345 : 1980);
    while (server.batch() == 0) govern_until(server.gpu.now + 0.4, server, controller);
    EXPECT_GT(clock_of(controller.wanted()), 1000);
    govern_until(1000, server, controller);
    const GovernorReport report = report_of(controller);
    const double at_default = server.gpu.outcome.joules / (1 - server.saving_against(twin));
    EXPECT_NEAR(report.saved_energy, at_default - server.gpu.outcome.joules,
                report.saved_energy_error);
  }
}

}  // namespace
}  // namespace gwatt::test

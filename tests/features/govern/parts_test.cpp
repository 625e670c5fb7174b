// The governor's statistics, its choice of a counter, and the jobs that it refuses.
#include <gtest/gtest.h>

#include "features/govern/distributed_job.hpp"
#include "features/govern/paired_trials.hpp"
#include "features/govern/progress_reader.hpp"
#include "features/govern/savings.hpp"

namespace gwatt::app {
namespace {

control::SettingValues lowered() { return {{control::SettingKind::gpu_clock, 1400}}; }

MeasuredWork four_seconds_from(double begin, double step_seconds, double watts) {
  return {begin, begin + 4, 4, 4 * watts, 4, 4 / step_seconds, 10};
}

// The steps get 2 % slower every 5 s by themselves, and the trial is a third of the way along.
TEST(PairedTrials, ASteadyDriftCancels) {
  PairedTrials trials;
  trials.add({}, four_seconds_from(0, 0.1, 300));
  trials.add(lowered(), four_seconds_from(5, 0.1 * 1.02 * 1.04, 250));
  trials.add({}, four_seconds_from(15, 0.1 * 1.02 * 1.02 * 1.02, 300));
  const Effect effect = trials.effects({}).at(lowered());
  EXPECT_NEAR(effect.slowdown, 0.04, 1e-9);
  EXPECT_NEAR(effect.extra_energy, 1.04 * 250 / 300 - 1, 1e-9);
  // The variances are the trial's, and 4/9 and 1/9 of the baselines'. t is 2.776.
  EXPECT_NEAR(effect.slowdown_error, 1.04 * 2.776 * 0.005 * std::sqrt(14.0 / 9), 1e-9);
}

// 104 s and 900 J at the setting would have been 100 s and 1000 J.
TEST(Savings, FollowFromTheTimeAtEachSetting) {
  SettingUses uses{{{}, {50, 500, 50}}, {lowered(), {104, 900, 104}}};
  const Effects effects{{lowered(), {0.04, 0, -0.1, 0}}};
  EXPECT_NEAR(savings_of(uses, effects, false).lost_time, 4, 1e-9);
  EXPECT_NEAR(savings_of(uses, effects, false).joules, 100, 1e-9);
  // A quarter of the time is not measured, and may have lost from nothing to 6 s.
  uses[lowered()].unmeasured_seconds = 26;
  uses[lowered()].worst_slowdown = 0.3;
  EXPECT_NEAR(savings_of(uses, effects, false).lost_time, 3 + 3, 1e-9);
  EXPECT_NEAR(savings_of(uses, effects, false).lost_time_error, 3, 1e-9);
  EXPECT_NEAR(savings_of(uses, effects, false).joules, 75, 1e-9);
  EXPECT_NEAR(savings_of(uses, effects, false).joules_error, 0.2 * 225, 1e-9);
}

class ProgressChoice : public testing::Test {
 protected:
  JobReading move(const CounterId& counter, int seconds = 4) {
    JobReading reading;
    for (int tick = 0; tick < seconds; ++tick) {
      reading = {++time};
      reader.add({{}, {CounterDeltas{time, time - 1, {{counter.name, "", 2, counter.source}}}}},
                 reading);
    }
    return reading;
  }

  ProgressReader reader{std::nullopt};
  double time = 0;
};

TEST_F(ProgressChoice, ALaterBarReplacesOneThatHasEndedButNeverTheSteps) {
  move({"steps", "tqdm load.py:1"});
  EXPECT_TRUE(move({"steps", "tqdm train.py:9"}).work.empty());
  EXPECT_EQ(move({"steps", "tqdm train.py:9"}, 30).work.size(), 1);
  move({"steps", "pytorch"});
  EXPECT_TRUE(move({"steps", "tqdm evaluate.py:3"}, 100).work.empty());
  EXPECT_EQ(reader.title(), "steps (pytorch)");
}

TEST_F(ProgressChoice, TheCounterThatChangesMostTakesOver) {
  move({"shards", ""});
  move({"batches", ""}, 10);
  EXPECT_EQ(reader.title(), "batches (program)");
}

TEST_F(ProgressChoice, AnUnknownEndpointsCounterMustBeNamed) {
  move({"requests_total", "scrape"});
  EXPECT_EQ(reader.title(), std::nullopt);
  reader = ProgressReader("requests_total");
  EXPECT_EQ(move({"requests_total", "scrape"}).work.size(), 1);
}

TEST_F(ProgressChoice, AnEvaluationLastsUntilItsEnd) {
  JobReading reading;
  reader.add({{}, {SectionEdge{0, "evaluation", true}}}, reading);
  EXPECT_TRUE(move({"steps", "pytorch"}).is_between_steps);
  reader.add({{}, {SectionEdge{0, "evaluation", false}}}, reading);
  EXPECT_FALSE(move({"steps", "pytorch"}).is_between_steps);
}

bool is_refused(const std::vector<std::string>& words,
                const std::map<std::string_view, std::string>& variables = {}) {
  return !why_command_is_refused(words, [&](std::string_view name) {
            return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
          }).empty();
}

TEST(DistributedJob, IsKnownByItsLaunchersOptionsAndVariables) {
  EXPECT_TRUE(is_refused({"torchrun", "--nnodes", "1:4", "train.py"}));
  EXPECT_TRUE(is_refused({"/env/bin/deepspeed", "--num_nodes=2", "train.py"}));
  EXPECT_TRUE(
      is_refused({"a.out"}, {{"OMPI_COMM_WORLD_RANK", "0"}, {"OMPI_COMM_WORLD_SIZE", "2"}}));
  EXPECT_FALSE(is_refused({"torchrun", "--nnodes=1", "--nproc-per-node=8", "train.py"}));
  EXPECT_FALSE(is_refused({"python", "graph.py", "--num_nodes", "500"}));
  EXPECT_FALSE(is_refused({"torchrun", "train.py"}, {{"WORLD_SIZE", "8"}, {"SLURM_PROCID", "0"}}));
}

}  // namespace
}  // namespace gwatt::app

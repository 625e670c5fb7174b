// The idle rule, the split, and a job's part of its GPUs.

#include "lib/energy/attribution.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

#include "lib/energy/job_tracker.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/energy/shares.hpp"

namespace gwatt::energy {
namespace {

Process worker(unsigned pid, const Value& util, const std::string& type = "compute") {
  Process process;
  process[ProcessField::pid] = pid;
  process[ProcessField::gpu_util] = util;
  process[ProcessField::type] = unless_empty(type);
  return process;
}

Gpu gpu_with(const Value& util, std::vector<Process> processes, double watts = 100, int index = 0) {
  Gpu gpu;
  gpu[GpuField::gpu] = index;
  gpu[GpuField::power] = watts;
  gpu[GpuField::gpu_util] = util;
  gpu.processes = {std::move(processes), std::nullopt};
  return gpu;
}

double number_of(const Value& value) { return value.number().value_or(-1); }

/// One reading a second.
Measurement measure_job(const std::vector<std::vector<Gpu>>& ticks, JobPids job,
                        const JobScope& scope = {}) {
  SensorHistory ledger;
  JobTracker tracker;
  double time = 0;
  for (const std::vector<Gpu>& gpus : ticks) {
    Snapshot snapshot;
    snapshot.gpus = gpus;
    ledger.add(power_sample_of(snapshot, time));
    tracker.drop_unidentified(job);
    tracker.add(gpus, job, time++, true, ledger);
  }
  WindowAccumulator account;
  ledger.add_window(account, ledger.edge(0), ledger.edge(time - 1));
  Measurement measurement = ledger.measure(account);
  attribute(measurement, find_job_gpus(measurement, scope));
  return measurement;
}

Measurement ten_seconds_of(const std::vector<Gpu>& gpus, const JobPids& job,
                           const JobScope& scope = {}) {
  return measure_job(std::vector(11, gpus), job, scope);
}

TEST(PowerSplit, MigInstancesGoByTheirSizeAndThenByTheirActivity) {
  Gpu gpu = gpu_with({}, {worker(1, {}), worker(2, {}), worker(3, {})});
  for (const auto& [id, sms] : {std::pair{1, 42}, {2, 14}, {3, 42}}) {
    MigInstance& instance = gpu.mig.items.emplace_back();
    instance[MigField::gpu_instance] = id;
    instance[MigField::sm_count] = instance[MigField::mem_total] = sms;
  }
  for (std::size_t i = 0; i < 3; ++i)
    gpu.processes.items[i][ProcessField::gpu_instance] = i < 2 ? 1 : 2;
  EXPECT_EQ(number_of(PowerSplit(gpu).share_of(0)), 0.375);
  EXPECT_EQ(number_of(PowerSplit(gpu).share_of(2)), 0.25);
  gpu.mig.items[0][MigField::sm_activity] = 10;
  gpu.mig.items[1][MigField::sm_activity] = 90;
  EXPECT_EQ(number_of(PowerSplit(gpu).share_of(2)), 0.75);
}

TEST(PowerSplit, WorkGoesByUtilisationAndIdlePowerEvenlyToTheHolders) {
  const PowerSplit working(gpu_with(80, {worker(1, 60), worker(2, 20), worker(3, 0)}));
  EXPECT_EQ(working.share_of(0), Value(0.75));
  EXPECT_EQ(working.share_of(2), Value(0.0));
  const PowerSplit idle(gpu_with(0, {worker(1, 0), worker(2, 0), worker(3, 0, "graphics")}));
  EXPECT_TRUE(idle.is_idle());
  EXPECT_EQ(idle.share_of(0), Value(0.5));
  EXPECT_EQ(idle.share_of(2), Value(0.0));
}

TEST(PowerSplit, VideoIsWork) {
  Gpu gpu = gpu_with(0, {worker(1, 0), worker(2, 0)});
  gpu[GpuField::dec_util] = gpu.processes.items[0][ProcessField::dec_util] = 40;
  EXPECT_EQ(is_idle(gpu), false);
  EXPECT_EQ(is_idle(gpu, gpu.processes.items[0]), false);
  EXPECT_EQ(is_idle(gpu, gpu.processes.items[1]), true);
  EXPECT_EQ(PowerSplit(gpu).share_of(0), Value(1.0));
}

TEST(PowerSplit, AllUsersTogetherHaveAllThoughNoneHasAKnownShare) {
  const PowerSplit split(gpu_with({}, {worker(1, {}), worker(2, {})}));
  EXPECT_FALSE(split.share_of(0).present());
  EXPECT_EQ(split.share_of(std::vector<std::size_t>{0, 1}), Value(1.0));
}

TEST(PowerSplit, TheMpsServersWorkIsItsClients) {
  Gpu gpu = gpu_with(90, {worker(1, 90), worker(2, {}, "mps")});
  gpu.processes.items[0][ProcessField::command] = std::string("nvidia-cuda-mps-server");
  EXPECT_EQ(PowerSplit(gpu).share_of(0), Value(0.0));
  EXPECT_EQ(PowerSplit(gpu).share_of(1), Value(1.0));
}

TEST(PowerSplit, MemoryTellsAHiddenNeighbourFromReadingsThatAreOutOfStep) {
  Gpu gpu = gpu_with(100, {worker(1, 25)});
  gpu[GpuField::mem_unattributed] = 9000;
  EXPECT_EQ(PowerSplit(gpu).share_of(0), Value(0.25));
  EXPECT_EQ(PowerSplit(gpu).unlisted(), 0.75);
  gpu[GpuField::mem_unattributed] = 10;
  EXPECT_EQ(PowerSplit(gpu).share_of(0), Value(1.0));
}

Gpu any_gpu() {
  const auto percent = [] {
    return *rc::gen::inRange(0, 4) == 0 ? Value() : Value(std::max(*rc::gen::inRange(-40, 101), 0));
  };
  Gpu gpu = gpu_with(percent(), {}, *rc::gen::inRange(50, 700));
  for (int pid = *rc::gen::inRange(0, 5); pid > 0; --pid) {
    gpu.processes.items.push_back(worker(static_cast<unsigned>(pid), percent(),
                                         *rc::gen::element<std::string>("compute", "graphics")));
    gpu.processes.items.back()[ProcessField::dec_util] = percent();
  }
  gpu[GpuField::mem_unattributed] = scaled(percent(), 100);
  if (*rc::gen::inRange(0, 4) == 0) gpu.processes.missing = Reason::no_permission;
  return gpu;
}

TEST(PowerSplit, NoShareIsNegativeAndTogetherTheyNeverExceedTheGpu) {
  EXPECT_TRUE(rc::check([] {
    Gpu gpu = any_gpu();
    const std::size_t count = gpu.processes.items.size();
    const PowerSplit split(gpu);
    std::ranges::reverse(gpu.processes.items);
    const PowerSplit reversed(gpu);
    double total = split.unlisted();
    for (std::size_t i = 0; i < count; ++i) {
      const double share = split.share_of(i).number().value_or(0);
      RC_ASSERT(share >= 0);
      RC_ASSERT(std::abs(share - reversed.share_of(count - 1 - i).number().value_or(0)) < 1e-9);
      total += share;
    }
    RC_ASSERT(total < 1 + 1e-9);
  }));
}

TEST(Attribution, TwoJobsEnergiesAddUpToTheGpusAndMatchTheirProcessesShares) {
  EXPECT_TRUE(rc::check([] {
    std::vector<std::vector<Gpu>> ticks;
    ShareAccumulator shares;
    const int last = *rc::gen::inRange(2, 30);
    for (int second = 0; second <= last; ++second) {
      const int first = *rc::gen::element(0, 10, 50), other = *rc::gen::element(0, 30);
      ticks.push_back({gpu_with(first + other, {worker(1, first), worker(2, other)},
                                *rc::gen::inRange(50, 700))});
      shares.add(ticks.back().front(), second, second % last == 0 ? 0.5 : 1, {{1}});
    }
    const Measurement one = measure_job(ticks, {{1}}), two = measure_job(ticks, {{2}});
    const double all = number_of(one.used.energy);
    RC_ASSERT(one.attribution == Attribution::shared);
    RC_ASSERT(std::abs(number_of(one.job.energy) + number_of(two.job.energy) - all) < 1e-3);
    double own = 0;
    for (const ProcessShare& share : shares.divide(all).processes) {
      if (share.own) own += share.energy + share.idle_energy;
    }
    RC_ASSERT(std::abs(own - number_of(one.job.energy)) < 1e-3);
  }));
}

TEST(Attribution, AJobNeverHasMoreThanItsGpusDrew) {
  EXPECT_TRUE(rc::check([] {
    std::vector<std::vector<Gpu>> ticks;
    for (int left = *rc::gen::inRange(2, 12); left > 0; --left) ticks.push_back({any_gpu()});
    const Measurement measured = measure_job(ticks, {{1}, {2}, *rc::gen::arbitrary<bool>()});
    if (!measured.job.energy.present()) return;
    RC_ASSERT(number_of(measured.job.energy) >= 0);
    RC_ASSERT(number_of(measured.job.energy) <= number_of(measured.used.energy));
    RC_ASSERT(measured.attribution != Attribution::measured ||
              measured.job.energy == measured.used.energy);
  }));
}

TEST(Attribution, OnlyTheJobsGpusCountUnlessTheyAreNamed) {
  const std::vector gpus{gpu_with(90, {worker(1, 90)}, 320), gpu_with(90, {worker(2, 90)}, 500, 1)};
  const Measurement own = ten_seconds_of(gpus, {{1}});
  EXPECT_EQ(own.job.energy, Value(3200.0));
  EXPECT_EQ(own.attribution, Attribution::measured);
  const Measurement named = ten_seconds_of(gpus, {{1}}, {.is_whole = true});
  EXPECT_EQ(named.job.energy, Value(8200.0));
  EXPECT_EQ(named.attribution, Attribution::device);
  EXPECT_EQ(ten_seconds_of(gpus, {}).job.energy, Value(Reason::no_process));
}

TEST(Attribution, AnUnidentifiedProcessCountsOnlyWhereNoneIsIdentified) {
  const std::vector gpus{gpu_with(90, {worker(1, 90)}, 320), gpu_with(90, {worker(2, 90)}, 500, 1)};
  EXPECT_EQ(ten_seconds_of(gpus, {{}, {2}}).attribution, Attribution::inferred);
  EXPECT_EQ(ten_seconds_of(gpus, {{}, {2}}).job.energy, Value(5000.0));
  EXPECT_EQ(ten_seconds_of(gpus, {{1}, {2}}).job.energy, Value(3200.0));
  EXPECT_EQ(ten_seconds_of(gpus, {{1}, {2}, true}).job.energy, Value(8200.0));
  EXPECT_FALSE(ten_seconds_of(gpus, {{}, {2}}, {.visible = {{0}}}).attribution);
}

TEST(Attribution, ANeighbourWithoutUtilisationLeavesNoShareButADesktopLeavesTheDevice) {
  const Measurement beside_job =
      ten_seconds_of({gpu_with(90, {worker(1, {}), worker(2, {})})}, {{1}});
  EXPECT_FALSE(beside_job.job.energy.present());
  EXPECT_EQ(beside_job.used.energy, Value(1000.0));
  const Measurement jetson =
      ten_seconds_of({gpu_with(90, {worker(1, {}, ""), worker(2, {}, "")})}, {{1}});
  EXPECT_EQ(jetson.job.energy, Value(1000.0));
  EXPECT_EQ(jetson.attribution, Attribution::device);
}

TEST(Attribution, AnAmdCardShowsItsUsersOwnProcessesEvenInAPartialList) {
  std::vector gpus{gpu_with(90, {}), gpu_with(90, {}, 100, 1)};
  for (Gpu& gpu : gpus) gpu.processes.missing = Reason::no_permission;
  EXPECT_EQ(ten_seconds_of(gpus, {}).attribution, Attribution::inferred);
  for (Gpu& gpu : gpus) gpu[GpuField::vendor] = std::string("amd");
  EXPECT_FALSE(ten_seconds_of(gpus, {}).attribution);
}

}  // namespace
}  // namespace gwatt::energy

// Each finding at the threshold that docs/reference/run.md states, and just short of it. A tick
// stands for one second, except that the first and the last stand for half of one.
#include <gtest/gtest.h>

#include "lib/model/throttle.hpp"
#include "support/summaries.hpp"

namespace gwatt::app::made_up {
namespace {

using G = GpuField;
using P = ProcessField;

Process trainer(double cpu_util = 100) {
  return process(10, "ada",
                 {{P::command, "python train.py"}, {P::cpu_util, cpu_util}, {P::mem_used, 60'000}});
}

Gpu healthy(Entries<GpuField> changes = {}) {
  const Gpu card = gpu({{G::name, "H100"},
                        {G::power, 600},
                        {G::gpu_util, 97},
                        {G::mem_used, 60'000},
                        {G::mem_total, 80'000},
                        {G::temp, 70},
                        {G::gpu_clock, 2000},
                        {G::gpu_clock_max, 2000},
                        {G::throttle, 0},
                        {G::tensor_activity, 40}});
  return hosting(with(card, changes), {trainer()});
}

Gpu throttled_by(std::uint64_t causes, double clock = 2000) {
  return healthy({{G::throttle, static_cast<double>(causes)}, {G::gpu_clock, clock}});
}

Gpu busy(double util, double cpu_util = 100) {
  return hosting(healthy({{G::gpu_util, util}}), {trainer(cpu_util)});
}

// The GPU is healthy, except for `seconds` from second 10 on.
Ticks spell_of(const Gpu& sick, int seconds, int length) {
  return ticks(length, [&](int at) { return at >= 10 && at < 10 + seconds ? sick : healthy(); });
}

Ticks on_host(Ticks all, Entries<HostField> entries) {
  for (Tick& one : all) {
    for (const auto& [field, value] : entries) one.snapshot.host[field] = value;
  }
  return all;
}

// The findings' ids, each with its GPU unless that is GPU 0.
std::string found(const Ticks& all) {
  std::string ids;
  for (const Finding& finding : summary_of(all).findings) {
    EXPECT_FALSE(finding.evidence.empty() || finding.advice.empty()) << finding.id;
    ids += (ids.empty() ? "" : ", ") + finding.id;
    if (finding.gpu != 0) ids += " on " + std::to_string(finding.gpu.value_or(-1));
  }
  return ids;
}

testing::AssertionResult has_evidence(const Ticks& all, std::string_view words) {
  const std::string evidence = summary_of(all).findings.at(0).evidence;
  return testing::AssertionResult(evidence.find(words) != std::string::npos) << evidence;
}

TEST(Findings, AHealthyMachineHasNone) {
  const Ticks all = steady(100, {healthy(), healthy(), healthy(), healthy()});
  EXPECT_EQ(found(all), "");
  EXPECT_EQ(found(as_run(all)), "");
}

TEST(Findings, ALostGpuIsFoundWithItsTime) {
  const Ticks all =
      ticks(20, [](int at) { return at < 20 ? healthy() : gpu_that_is(GpuState::lost); });
  EXPECT_EQ(found(all), "gpu_lost");
  EXPECT_EQ(summary_of(all).findings.at(0).offset, 20);
}

TEST(Findings, AStallCountsFromHalfASecond) {
  const auto one_stalled_tick = [](double step) {
    Ticks all;
    for (int i = 0; i <= 40; ++i)
      all.push_back(tick(i * step, {i == 20 ? gpu_that_is(GpuState::stalled) : healthy()}));
    return all;
  };
  EXPECT_EQ(found(one_stalled_tick(0.5)), "gpu_stalled");
  EXPECT_EQ(found(one_stalled_tick(0.48)), "");
  EXPECT_TRUE(has_evidence(spell_of(gpu_that_is(GpuState::stalled), 10, 200), "10.0 s, 5% of"));
}

TEST(Findings, XidsAreCountedAndAProgramsOwnGetsOtherAdvice) {
  Ticks all = steady(20, {healthy()});
  all[4].snapshot.events = {{epoch + 4, 0, 13}};
  all[9].snapshot.events = {{epoch + 9, 0, 13}};
  EXPECT_EQ(found(all), "xid");
  EXPECT_TRUE(has_evidence(all, "Xid 13 (engine exception, 2 times)"));
  EXPECT_EQ(summary_of(all).findings.at(0).offset, 4);
  EXPECT_NE(summary_of(all).findings.at(0).advice.find("compute-sanitizer"), std::string::npos);
  all[12].snapshot.events = {{epoch + 12, 0, 79}};
  EXPECT_NE(summary_of(all).findings.at(0).advice.find("do not trust"), std::string::npos);
}

TEST(Findings, TheXidOfACtrlCIsNoFinding) {
  Ticks all = steady(20, {healthy()});
  all[19].snapshot.events = {{epoch + 19, 0, 45}};
  EXPECT_EQ(found(all), "");
}

TEST(Findings, AFailingVerdictIsOneUnlessItsXidIs) {
  Gpu failing = with(healthy(), {{G::health, "fail"}});
  failing.health_reasons = {
      {"ecc_uncorrected", HealthStatus::fail, HealthAction::reset_gpu, "bad memory", ""}};
  Ticks all = ticks(20, [&](int second) { return second < 8 ? healthy() : failing; });
  EXPECT_EQ(found(all), "gpu_unhealthy");
  EXPECT_TRUE(has_evidence(all, "bad memory"));
  EXPECT_NEAR(summary_of(all).findings.at(0).offset, 8, 1);
  all[8].snapshot.events = {{epoch + 8, 0, 48}};
  EXPECT_EQ(found(all), "xid");
}

TEST(Findings, OnlyFaultsCountOnAGpuThatTheCommandDidNotUse) {
  const Gpu others =
      hosting(with(throttled_by(sw_thermal_bit), {{G::gpu_util, 0}}), {process(11, "bob")});
  Ticks all = as_run(steady(20, {healthy(), others}));
  EXPECT_EQ(found(all), "");
  all[4].snapshot.events = {{epoch + 4, 1, 48}};
  EXPECT_EQ(found(all), "xid on 1");
  const Summary summary = summary_of(all);
  EXPECT_EQ(summary.gpus.at(0).used, true);
  EXPECT_EQ(summary.gpus.at(1).used, false);
  EXPECT_EQ(number(summary.measurement.job.energy), 600 * 20);
  EXPECT_NE(summary.findings.at(0).advice.find("its results stand"), std::string::npos);
  EXPECT_EQ(summary.findings.at(0).advice.find("do not trust"), std::string::npos);
}

TEST(Findings, HeatCountsFromTwoPercentOrThirtySeconds) {
  const Gpu hot = with(throttled_by(sw_thermal_bit), {{G::temp, 91}});
  EXPECT_EQ(found(spell_of(hot, 4, 200)), "thermal_throttling");
  EXPECT_EQ(found(spell_of(hot, 4, 201)), "");
  EXPECT_EQ(found(spell_of(hot, 30, 1600)), "thermal_throttling");
  EXPECT_EQ(found(spell_of(hot, 29, 1600)), "");
  EXPECT_TRUE(has_evidence(spell_of(hot, 25, 100), "25% of the time, at up to 91 C"));
}

TEST(Findings, AHardwareSlowdownForHeatIsNotAlsoOneForPower) {
  EXPECT_EQ(found(steady(20, {throttled_by(hw_thermal_bit | hw_slowdown_bit)})),
            "thermal_throttling");
}

TEST(Findings, ThePowerBrakeCountsFromTwoPercent) {
  EXPECT_EQ(found(spell_of(throttled_by(power_brake_bit), 4, 200)), "power_throttling");
  EXPECT_EQ(found(spell_of(throttled_by(power_brake_bit), 4, 201)), "");
}

TEST(Findings, ThePowerLimitCountsFromAFifthOfTheTime) {
  const Gpu capped = throttled_by(power_cap_bit, 1400);
  EXPECT_EQ(found(spell_of(capped, 20, 100)), "power_throttling");
  EXPECT_EQ(found(spell_of(capped, 20, 101)), "");
  EXPECT_TRUE(has_evidence(spell_of(capped, 20, 100), "20% of the time, to 1400 of 2000 MHz"));
}

TEST(Findings, ThePowerLimitMustCostATenthOfTheFreeClockOrFifteenPercentOfTheHighest) {
  EXPECT_EQ(found(spell_of(throttled_by(power_cap_bit, 1799), 50, 100)), "power_throttling");
  EXPECT_EQ(found(spell_of(throttled_by(power_cap_bit, 1801), 50, 100)), "");
  EXPECT_EQ(found(steady(20, {throttled_by(power_cap_bit, 1699)})), "power_throttling");
  EXPECT_EQ(found(steady(20, {throttled_by(power_cap_bit, 1701)})), "");
}

TEST(Findings, AJetsonsOvercurrentEventsAreCountedFromTheStart) {
  Ticks all = on_host(steady(20, {healthy({{G::mem_scope, "shared"}})}),
                      {{HostField::overcurrent_events, 7}});
  EXPECT_EQ(found(all), "");
  all.back().snapshot.host[HostField::overcurrent_events] = 8;
  EXPECT_EQ(found(all), "power_throttling");
  EXPECT_TRUE(has_evidence(all, "Events: 1."));
}

TEST(Findings, LockedClocksAreANoteAndNoFinding) {
  const Ticks low = steady(20, {throttled_by(clock_setting_bit, 600)});
  EXPECT_EQ(found(low), "");
  EXPECT_TRUE(has_note(summary_of(low), "at 600 of 2000 MHz"));
  EXPECT_EQ(summary_of(steady(20, {throttled_by(clock_setting_bit)})).notes, Words());
}

TEST(Findings, ANeighbourIsAnotherUserOrAnotherJob) {
  const auto beside = [](const Process& other) {
    return steady(20, {hosting(healthy(), {trainer(), other})});
  };
  EXPECT_EQ(found(beside(process(11, "bob"))), "other_user");
  EXPECT_TRUE(has_evidence(beside(process(11, "bob")), "process 11 of bob"));
  EXPECT_EQ(found(as_run(beside(process(11, "bob")))), "other_user");
  EXPECT_EQ(found(as_run(beside(process(11, "ada")))), "other_job");
  // A log does not tell which of a user's processes are one job.
  EXPECT_EQ(found(beside(process(11, "ada"))), "");
  EXPECT_EQ(found(beside(process(11, "root", {{P::type, "graphics"}}))), "");
}

TEST(Findings, ANeighbourInAnotherMigInstanceDoesNotCount) {
  const auto with_bob_in = [](double instance) {
    return steady(20, {hosting(healthy(), {process(10, "ada", {{P::gpu_instance, 1}}),
                                           process(11, "bob", {{P::gpu_instance, instance}})})});
  };
  EXPECT_EQ(found(with_bob_in(1)), "other_user");
  EXPECT_EQ(found(with_bob_in(2)), "");
}

TEST(Findings, StarvingIsAGpuUnderHalfBusyBesideACoreAtNinetyPercent) {
  EXPECT_EQ(found(steady(20, {busy(49, 90)})), "cpu_bound");
  EXPECT_EQ(found(steady(20, {busy(50, 90)})), "");
  EXPECT_EQ(found(steady(20, {busy(49, 89)})), "");
  EXPECT_TRUE(has_evidence(steady(20, {busy(25)}), "25% busy"));
}

TEST(Findings, StarvingMustLastHalfOfTheTimeAndLeaveTheGpuUnderSixtyPercent) {
  const auto starved_for = [](int seconds, double low, double high) {
    return ticks(100, [=](int at) { return busy(at >= 10 && at < 10 + seconds ? low : high); });
  };
  EXPECT_EQ(found(starved_for(50, 10, 70)), "cpu_bound");
  EXPECT_EQ(found(starved_for(49, 10, 70)), "");
  EXPECT_EQ(found(starved_for(50, 20, 99)), "cpu_bound");
  EXPECT_EQ(found(starved_for(50, 21, 99)), "");
}

TEST(Findings, StarvingNeedsThreeSecondsOfEvidence) {
  EXPECT_EQ(found(steady(3, {busy(25)})), "cpu_bound");
  EXPECT_EQ(found(steady(2, {busy(25)})), "");
}

TEST(Findings, TheStartTheEndAndPausesOverTenSecondsAreNoWorkingTime) {
  const auto pausing_for = [](int seconds) {
    return ticks(100, [=](int at) { return busy(at % (5 + seconds) < 5 ? 97 : 0); });
  };
  EXPECT_EQ(found(pausing_for(10)), "cpu_bound");
  EXPECT_EQ(found(pausing_for(11)), "");
  EXPECT_EQ(found(ticks(20, [](int at) { return busy(at >= 8 && at <= 12 ? 97 : 0); })), "");
}

TEST(Findings, AFullHostStarvesTheGpuIfMostOfItsLoadIsTheJobsAndIsCrowdedIfNot) {
  const auto run = [](double host_util, double cpus_of_job) {
    const Ticks all = on_host(steady(20, {busy(25, 10)}),
                              {{HostField::cpu_util, host_util}, {HostField::cpu_count, 20}});
    return as_run(all,
                  [=](Progress& progress, double at) { progress.cpu_time = cpus_of_job * at; });
  };
  // At 90 %, 18 of the 20 CPUs are busy.
  EXPECT_EQ(found(run(90, 9.5)), "cpu_bound");
  EXPECT_EQ(found(run(90, 8.5)), "host_crowded");
  EXPECT_EQ(found(run(89, 9.5)), "");
  EXPECT_EQ(found(run(89, 8.5)), "");
}

TEST(Findings, ANeighboursBusyCoreDoesNotStarveTheJob) {
  const Gpu shared = hosting(busy(25), {trainer(5), process(11, "bob", {{P::cpu_util, 100}})});
  EXPECT_EQ(found(as_run(steady(20, {shared}))), "other_user");
}

TEST(Findings, UnderuseIsACommandsGpuUnderThirtyPercentForAMinute) {
  EXPECT_EQ(found(as_run(steady(60, {busy(29, 15)}))), "underused");
  EXPECT_EQ(found(as_run(steady(60, {busy(30, 15)}))), "");
  EXPECT_EQ(found(as_run(steady(59, {busy(29, 15)}))), "");
  EXPECT_EQ(found(steady(60, {busy(29, 15)})), "");
  EXPECT_EQ(found(as_run(steady(60, {busy(29, 100)}))), "cpu_bound");
}

TEST(Findings, AHeldGpuIsIdleFromNinetyFivePercentOfTheTime) {
  EXPECT_EQ(found(spell_of(busy(0), 190, 200)), "held_idle");
  EXPECT_EQ(found(spell_of(busy(0), 189, 200)), "");
  EXPECT_TRUE(has_evidence(steady(20, {busy(0)}), "process 10 of ada (python train.py)"));
}

TEST(Findings, AnIdleGpuMustBeHeldForHalfOfTheRun) {
  const auto held_for = [](int seconds) {
    return ticks(100, [=](int at) {
      return at >= 10 && at < 10 + seconds ? busy(0) : hosting(busy(0), {});
    });
  };
  EXPECT_EQ(found(held_for(50)), "held_idle");
  EXPECT_EQ(found(held_for(49)), "");
}

TEST(Findings, TenMinutesHeldIdleCountInABusyDay) {
  EXPECT_EQ(found(spell_of(busy(0), 600, 1000)), "held_idle");
  EXPECT_EQ(found(spell_of(busy(0), 599, 1000)), "");
  EXPECT_TRUE(has_evidence(spell_of(busy(0), 600, 1000), "for 10 min"));
}

TEST(Findings, ADesktopOrAVideoIsNotHeldIdleButUnlistedMemoryIs) {
  EXPECT_EQ(found(steady(20, {hosting(busy(0), {process(3, "root", {{P::type, "graphics"}})})})),
            "");
  EXPECT_EQ(found(steady(20, {with(busy(0), {{G::dec_util, 30}})})), "");
  Gpu unlisted = busy(0);
  unlisted.processes = {};
  EXPECT_EQ(found(steady(20, {unlisted})), "held_idle");
}

Ticks among(const Gpu& others, const Gpu& odd) { return steady(20, {others, others, odd, others}); }

TEST(Findings, AGpuLagsWithAClockTwelvePercentBelowTheOthers) {
  EXPECT_EQ(found(among(healthy(), healthy({{G::gpu_clock, 1759}}))), "lagging_gpu on 2");
  EXPECT_EQ(found(among(healthy(), healthy({{G::gpu_clock, 1761}}))), "");
}

TEST(Findings, AGpuIsOutOfStepTwentyFivePointsFromTheOthers) {
  EXPECT_EQ(found(among(busy(97), busy(72))), "lagging_gpu on 2");
  EXPECT_EQ(found(among(busy(97), busy(73))), "");
  EXPECT_EQ(found(among(busy(74), busy(99))), "lagging_gpu on 2");
  EXPECT_EQ(found(among(busy(75), busy(99))), "");
}

TEST(Findings, AnotherModelAnothersJobOrAFreeGpuIsNoPeer) {
  EXPECT_EQ(found(among(healthy(), healthy({{G::name, "L4"}, {G::gpu_clock, 1200}}))), "");
  EXPECT_EQ(found(among(healthy(), hosting(busy(40), {process(11, "bob")}))), "");
  EXPECT_EQ(found(among(healthy(), hosting(busy(0), {}))), "");
}

TEST(Findings, MemoryIsFullAtAPeakOfNinetyFivePercent) {
  EXPECT_EQ(found(spell_of(healthy({{G::mem_used, 76'000}}), 1, 100)), "memory_full");
  EXPECT_EQ(found(spell_of(healthy({{G::mem_used, 75'999}}), 1, 100)), "");
  EXPECT_TRUE(has_evidence(steady(5, {healthy({{G::mem_used, 79'000}})}), "77.1 GiB of 78.1 GiB"));
}

// Each fifth of 100 s has its own level above 1000 MiB.
Ticks memory_by_fifths(const Numbers& levels, double total, const Gpu& card = healthy()) {
  return ticks(100, [&](int at) {
    const double level = levels.at(static_cast<std::size_t>(std::min(at / 20, 4)));
    return with(card, {{G::mem_used, 1000 + level}, {G::mem_total, total}});
  });
}

TEST(Findings, MemoryGrowsFromSixtyFourMebibytesAndHalfAPercent) {
  EXPECT_EQ(found(memory_by_fifths({0, 0, 20, 40, 65}, 8000)), "memory_growing");
  EXPECT_EQ(found(memory_by_fifths({0, 0, 20, 40, 63}, 8000)), "");
  EXPECT_EQ(found(memory_by_fifths({0, 0, 130, 260, 401}, 80'000)), "memory_growing");
  EXPECT_EQ(found(memory_by_fifths({0, 0, 130, 260, 399}, 80'000)), "");
}

TEST(Findings, MemoryMustRiseInEveryFifthAndOnAGpuThatIsNotShared) {
  EXPECT_EQ(found(memory_by_fifths({0, 900, 900, 900, 900}, 8000)), "");
  EXPECT_EQ(found(memory_by_fifths({0, 0, 900, 900, 1800}, 8000)), "");
  EXPECT_EQ(found(ticks(100, [](int at) { return healthy({{G::mem_used, 1000.0 * (at % 10)}}); })),
            "");
  const Numbers rising{0, 0, 900, 1800, 2700};
  EXPECT_EQ(found(as_run(memory_by_fifths(rising, 8000))), "memory_growing");
  const Gpu shared = hosting(healthy(), {trainer(), process(11, "bob")});
  EXPECT_EQ(found(as_run(memory_by_fifths(rising, 8000, shared))), "other_user");
}

TEST(Findings, TensorCoresAreIdleUnderTwoPercentWhileTheGpuIsEightyPercentBusy) {
  const auto tensor = [](double util, double activity) {
    return with(busy(util), {{G::tensor_activity, activity}});
  };
  EXPECT_EQ(found(steady(20, {tensor(80, 1.9)})), "tensor_cores_idle");
  EXPECT_EQ(found(steady(20, {tensor(80, 2)})), "");
  EXPECT_EQ(found(steady(20, {tensor(79, 0)})), "");
  EXPECT_EQ(found(steady(20, {healthy({{G::tensor_activity, Reason::unsupported}})})), "");
  const auto busy_for = [&](int seconds) {
    return ticks(100, [&](int at) { return tensor(at >= 10 && at < 10 + seconds ? 80 : 70, 0); });
  };
  EXPECT_EQ(found(busy_for(50)), "tensor_cores_idle");
  EXPECT_EQ(found(busy_for(49)), "");
}

TEST(Findings, FaultsComeBeforeTheRest) {
  Ticks all = steady(20, {with(throttled_by(sw_thermal_bit), {{G::mem_used, 79'000}})});
  all[19].snapshot.events = {{epoch + 19, 0, 48}};
  EXPECT_EQ(found(all), "xid, thermal_throttling, memory_full");
}

}  // namespace
}  // namespace gwatt::app::made_up

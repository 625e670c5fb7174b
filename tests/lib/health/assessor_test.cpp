// The rules of docs/reference/health.md, on made-up readings and times.
#include "lib/health/assessor.hpp"

#include <gtest/gtest.h>

#include "lib/model/throttle.hpp"
#include "support/made_up.hpp"

namespace gwatt::app::made_up {
namespace {

using health::Assessor;
using health::KernelMessage;
constexpr double an_hour = 3600, a_day = 24 * an_hour;

Gpu sound(Entries<GpuField> changes = {}) {
  return with(gpu({{GpuField::vendor, "nvidia"},
                   {GpuField::name, "H100"},
                   {GpuField::pci_address, "0000:1a:00.0"},
                   {GpuField::recovery_action, "none"}}),
              changes);
}

std::string verdict_on(const Gpu& one) {
  return one[GpuField::health].text_or("absent") + " " + one[GpuField::health_action].text_or("");
}

struct WatchedMachine {
  Assessor assessor{{.is_live = true, .has_live_log = true}};
  Snapshot last;

  void log(double second, std::uint64_t xid, const std::string& recovery = "") {
    assessor.add(
        {.device = "0000:1a:00", .code = xid, .recovery_action = recovery, .time = epoch + second});
  }

  std::string at(double second, const Gpu& one = sound(), std::optional<std::uint64_t> xid = {}) {
    last = tick(second, {one}).snapshot;
    if (xid) last.events = {{epoch + second, 0, *xid}};
    assessor.assess(last);
    return verdict_on(last.gpus.at(0));
  }
};

std::string after_xid(std::uint64_t xid, double age = 60) {
  WatchedMachine machine;
  machine.log(0, xid);
  return machine.at(age);
}

std::string verdict_among(const Gpu& one, std::vector<Gpu> others = {}, bool is_booting = false) {
  others.insert(others.begin(), one);
  Snapshot snapshot = tick(0, others).snapshot;
  Assessor({.is_live = true}).assess(snapshot, is_booting);
  return verdict_on(snapshot.gpus.at(0));
}

// The lists are those of NVIDIA's catalogue.
TEST(Health, EachXidHasItsCataloguesAction) {
  for (const unsigned xid : {37U, 38U, 44U, 45U, 63U, 66U, 67U, 92U, 93U, 106U, 107U, 121U, 137U,
                             141U, 152U, 153U, 157U, 160U, 161U})
    EXPECT_EQ(after_xid(xid), "ok none") << xid;
  for (const unsigned xid : {8U,  11U, 13U, 25U, 31U, 32U, 39U, 41U,  60U,  68U,  72U, 75U,
                             77U, 80U, 82U, 86U, 88U, 89U, 96U, 105U, 126U, 135U, 139U})
    EXPECT_EQ(after_xid(xid), "ok restart_job") << xid;
  for (const unsigned xid :
       {46U, 48U, 62U, 64U, 95U, 109U, 110U, 119U, 120U, 136U, 140U, 143U, 155U, 156U, 158U})
    EXPECT_EQ(after_xid(xid), "fail reset_gpu") << xid;
  EXPECT_EQ(after_xid(79), "fail reboot");
  EXPECT_EQ(after_xid(94), "warn restart_job");
  EXPECT_EQ(after_xid(54), "fail inspect");
  EXPECT_EQ(after_xid(4711), "warn inspect");
}

TEST(Health, AnXidFromBeforeTheStartExpires) {
  EXPECT_EQ(after_xid(119, 3 * a_day - 1), "fail reset_gpu");
  EXPECT_EQ(after_xid(119, 3 * a_day), "ok none");
  EXPECT_EQ(after_xid(94, a_day), "ok none");
  EXPECT_EQ(after_xid(31, an_hour), "ok none");
}

TEST(Health, AWitnessedFailureLastsUntilAResetShows) {
  const auto counting = [](double joules) { return sound({{GpuField::energy, joules}}); };
  WatchedMachine machine;
  EXPECT_EQ(machine.at(0, counting(900), 119), "fail reset_gpu");
  EXPECT_EQ(machine.at(30 * a_day, counting(950)), "fail reset_gpu");
  EXPECT_EQ(machine.last.gpus[0].health_reasons.at(0).age, 30 * a_day);
  EXPECT_EQ(machine.at(31 * a_day, counting(3)), "ok none");
}

TEST(Health, AResetShowsWhenTheDriverStopsAskingOrALostGpuAnswers) {
  WatchedMachine asked, lost, stalled;
  asked.at(0, sound({{GpuField::recovery_action, "reset"}}), 48);
  EXPECT_EQ(asked.at(1, sound({{GpuField::recovery_action, Reason::pending}})), "fail reset_gpu");
  EXPECT_EQ(asked.at(2), "ok none");
  EXPECT_EQ(lost.at(0, sound({{GpuField::state, "lost"}}), 79), "fail reboot");
  EXPECT_EQ(lost.at(1), "ok none");
  stalled.at(0, sound({{GpuField::state, "stalled"}}), 119);
  EXPECT_EQ(stalled.at(1), "fail reset_gpu");
}

TEST(Health, TheDriversPresentRequestOverrulesItsEarlierOne) {
  WatchedMachine reset, waiting;
  for (WatchedMachine* machine : {&reset, &waiting})
    machine->log(0, 119), machine->log(0, 154, "reset");
  EXPECT_EQ(reset.at(60), "ok none");
  EXPECT_EQ(waiting.at(60, sound({{GpuField::recovery_action, Reason::unsupported}})),
            "fail reset_gpu");
}

TEST(Health, AnOldRequestEndsItsOwnXidsAndNoLaterOne) {
  WatchedMachine machine;
  machine.log(0, 119), machine.log(1, 154, "reset"), machine.log(an_hour, 119);
  machine.log(a_day, 74);
  EXPECT_EQ(machine.at(a_day + 10), "fail reset_gpu");
  ASSERT_EQ(machine.last.gpus[0].health_reasons.size(), 1U);
  EXPECT_TRUE(machine.last.gpus[0].health_reasons[0].title.starts_with("Xid 74"));
}

TEST(Health, GpusInAPartOfAMeshMayDiffer) {
  const auto v100 = [](double up) {
    return sound({{GpuField::name, "Tesla V100-SXM2-16GB"},
                  {GpuField::nvlink_count, 6},
                  {GpuField::nvlink_active, up}});
  };
  EXPECT_EQ(verdict_among(v100(4), {v100(4), v100(5), v100(5)}), "ok none");
}

TEST(Health, ANewDriverEndsEarlierXidsButNotThatOfItsOwnStart) {
  WatchedMachine earlier, own;
  earlier.log(0, 79);
  own.assessor.add(
      {.device = "0000:1a:00", .code = 79, .precedes_driver_start = true, .time = epoch});
  for (WatchedMachine* machine : {&earlier, &own})
    machine->assessor.add({KernelMessage::Kind::driver_start});
  EXPECT_EQ(earlier.at(9), "ok none");
  EXPECT_EQ(own.at(9), "fail reboot");
  own.assessor.add({KernelMessage::Kind::driver_start});
  EXPECT_EQ(own.at(10), "ok none");
}

TEST(Health, TenThousandCancellationsAreOneHarmlessBurst) {
  WatchedMachine machine;
  for (int i = 0; i < 10'000; ++i) machine.log(i / 100.0, 45);
  EXPECT_EQ(machine.at(101), "ok none");
  EXPECT_EQ(machine.last.gpus[0].health_reasons.at(0).evidence, "The driver raised it once.");
}

TEST(Health, OnlyAnXidThatIsNoProgramsBecomesAWarningByRepeating) {
  for (const auto& [xid, expected] :
       {std::pair{92U, "warn inspect"}, {45U, "ok none"}, {31U, "ok restart_job"}}) {
    WatchedMachine machine;
    for (int burst = 0; burst < 4; ++burst) machine.log(600 * burst, xid);
    EXPECT_EQ(machine.at(2000).substr(0, 2), "ok");
    EXPECT_EQ(machine.at(2400, sound(), xid), expected);
  }
}

TEST(Health, AnEventAndTheLogsMessageOfOneXidCountOnce) {
  WatchedMachine machine;
  machine.assessor.add({.device = "0000:1a:00", .code = 31, .process = "a (PID 1)", .time = epoch});
  machine.at(1, sound(), 31);
  EXPECT_TRUE(machine.last.gpus[0].health_reasons.at(0).evidence.starts_with(
      "The driver raised it once, and names a (PID 1)."));
  EXPECT_EQ(machine.last.gpus[0][GpuField::health_reason].text_or(""), "Xid 31, bad memory access");
}

// DCGM tolerates 16 a minute on 16 lanes of generation 4.
TEST(Health, ReplaysAreJudgedByTheirGrowth) {
  const auto after_a_minute = [](double more, double second = 60) {
    const auto link = [](double replays) {
      return sound({{GpuField::pcie_replays, replays},
                    {GpuField::pcie_gen_max, 4},
                    {GpuField::pcie_width_max, 16}});
    };
    WatchedMachine machine;
    machine.at(0, link(65'000));
    machine.at(60, link(65'000 + more));
    return machine.at(second, link(65'000 + more));
  };
  EXPECT_EQ(after_a_minute(16), "ok none");
  EXPECT_EQ(after_a_minute(17), "warn inspect");
  EXPECT_EQ(after_a_minute(17, 661), "ok none");
}

TEST(Health, LinksAreJudgedOnlyOnABaseboard) {
  const auto card = [](double up) {
    return sound({{GpuField::nvlink_count, 18}, {GpuField::nvlink_active, up}});
  };
  const auto module = [&](double up) {
    return with(card(up), {{GpuField::fabric_state, "ready"}});
  };
  EXPECT_EQ(verdict_among(card(0), {card(12)}), "ok none");
  EXPECT_EQ(verdict_among(module(17), {module(18)}), "fail reset_gpu");
  EXPECT_EQ(verdict_among(module(8), {module(8)}), "ok none");
  EXPECT_EQ(verdict_among(module(17)), "warn reset_gpu");
  EXPECT_EQ(verdict_among(module(0)), "ok none");
  EXPECT_EQ(verdict_among(with(module(0), {{GpuField::mig_mode, "enabled"}}), {module(18)}),
            "ok none");
}

TEST(Health, AFabricThatIsStillStartingFailsNoBootingMachine) {
  const Gpu waiting = sound({{GpuField::fabric_state, "in_progress"}});
  EXPECT_EQ(verdict_among(waiting), "fail inspect");
  EXPECT_EQ(verdict_among(waiting, {}, true), "unknown none");
}

TEST(Health, WhatHealthyGpusShowIsNoFault) {
  const Gpu worn = sound({{GpuField::ecc_corrected, 9000},
                          {GpuField::ecc_uncorrected_lifetime, 2},
                          {GpuField::remapped_uncorrected, 1},
                          {GpuField::retired_pages, 14},
                          {GpuField::pcie_corrected, 500},
                          {GpuField::pcie_width, 1},
                          {GpuField::pcie_width_max, 16},
                          {GpuField::temp_margin, 0},
                          {GpuField::throttle,
                           static_cast<double>(power_cap_bit | sw_thermal_bit | hw_slowdown_bit)}});
  EXPECT_EQ(verdict_among(worn, {sound({{GpuField::pcie_width, 16}})}), "ok none");
  EXPECT_EQ(verdict_among(with(worn, {{GpuField::retired_pages, 15}})), "warn inspect");
  EXPECT_EQ(verdict_among(with(worn, {{GpuField::retired_pages, 63}})), "fail inspect");
}

TEST(Health, AFileNeedsEvidenceAndKeepsItsOwnVerdict) {
  Snapshot snapshot = tick(0, {gpu({{GpuField::power, 70}}), gpu({{GpuField::ecc_uncorrected, 0}}),
                               gpu({{GpuField::ecc_uncorrected, 0},
                                    {GpuField::health, "fail"},
                                    {GpuField::health_action, "reboot"}})})
                          .snapshot;
  Assessor({}).assess(snapshot);
  EXPECT_EQ(mapped(snapshot.gpus, verdict_on), (Words{"absent ", "ok none", "fail reboot"}));
}

}  // namespace
}  // namespace gwatt::app::made_up

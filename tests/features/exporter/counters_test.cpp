// The exporter's counters, on ticks whose sums are exact.
#include <gtest/gtest.h>

#include <sstream>

#include "features/exporter/exporter.hpp"
#include "lib/model/throttle.hpp"
#include "support/made_up.hpp"

namespace gwatt::app::made_up {
namespace {

using G = GpuField;
using P = ProcessField;
using Figures = std::vector<std::optional<double>>;
using LabelValues = std::map<std::string, std::string>;

constexpr std::nullopt_t absent = std::nullopt;

Process ada(Entries<ProcessField> more = {}) {
  Process made = process(1, "ada", {{P::job, "7"}, {P::mem_used, 100}});
  for (const auto& [field, value] : more) made[field] = value;
  return made;
}

Process bo(Entries<ProcessField> more = {}) {
  Process made = process(2, "bo", more);
  made[P::pod] = std::string("web");
  made[P::namespace_] = std::string("ml");
  return made;
}

Gpu at_work(std::vector<Process> processes, Entries<GpuField> changes = {}) {
  return hosting(with(gpu({{G::gpu_util, 100}, {G::power, 100}}), changes), std::move(processes));
}

// The one sample of that name that has those labels.
std::optional<double> sample(const SampleSet& set, const std::string& name,
                             const LabelValues& wanted = {}) {
  const auto family = set.families().find("gwatt_" + name);
  if (family == set.families().end()) return absent;
  std::optional<double> match;
  for (const auto& [labels, value] : family->second.samples) {
    const LabelValues own(labels.list().begin(), labels.list().end());
    if (!std::ranges::includes(own, wanted)) continue;
    EXPECT_FALSE(match) << "Several samples of " << name << " match";
    match = value;
  }
  return match;
}

// The seconds held and busy, and the joules at work and idle.
Figures usage_of(const SampleSet& set, const std::string& payer, const LabelValues& labels = {}) {
  Figures figures;
  for (const char* what :
       {"_held_seconds", "_busy_seconds", "_energy_joules", "_idle_energy_joules"})
    figures.push_back(sample(set, payer + what + "_total", labels));
  return figures;
}

// The GPU's joules that are users', idle and unattributed.
Figures parts_of(const SampleSet& set) {
  Figures figures;
  for (const char* part : {"users", "idle", "unattributed"})
    figures.push_back(sample(set, "gpu_counted_energy_joules_total", {{"part", part}}));
  return figures;
}

// Readings that are more than 5 s apart have a gap between them.
SampleSet accumulated(const Ticks& all) {
  UsageAccumulator accumulator;
  for (const Tick& one : all) {
    const double time = number(one.snapshot.time);
    accumulator.add(one.snapshot.gpus.at(0), {time - epoch, time}, 5);
  }
  SampleSet set;
  accumulator.write(all.back().snapshot.gpus.at(0), set);
  accumulator.write_accounts(set);
  return set;
}

TEST(UsageAccumulator, DividesWorkByUtilisationAndPrefersTheCounterToThePower) {
  const SampleSet set = accumulated(ticks(10, [](int at) {
    return at_work(
        {ada({{P::gpu_util, 30}}), ada({{P::pid, 9}, {P::gpu_util, 30}}), bo({{P::gpu_util, 20}})},
        {{G::gpu_util, 80}, {G::power, 90}, {G::energy, 5000.0 + 100 * at}});
  }));
  EXPECT_EQ(usage_of(set, "slurm_job", {{"slurm_job", "7"}, {"user", "ada"}}),
            (Figures{10, 6, 750, 0}));
  EXPECT_EQ(usage_of(set, "user", {{"user", "ada"}, {"since", "1700000000.000000"}}),
            (Figures{10, 6, 750, 0}));
  EXPECT_EQ(usage_of(set, "pod", {{"pod_name", "web"}, {"pod_namespace", "ml"}}),
            (Figures{10, 2, 250, 0}));
  EXPECT_EQ(parts_of(set), (Figures{1000, 0, 0}));
  EXPECT_EQ(sample(set, "gpu_energy_at_start_joules"), 5000);
  EXPECT_EQ(sample(set, "tenant_processes", {{"user", "ada"}}), 2);
  EXPECT_EQ(sample(set, "tenant_mem_used_bytes", {{"user", "ada"}}), 200 << 20);
  EXPECT_EQ(sample(set, "tenant_power_share_ratio", {{"user", "bo"}}), 0.25);
}

TEST(UsageAccumulator, GivesIdleEnergyToTheHoldersAndNotToADisplayServer) {
  const SampleSet set = accumulated(ticks(10, [](int at) {
    std::vector processes{process(3, "root", {{P::type, "graphics"}, {P::gpu_util, 0}})};
    if (at <= 8) processes.push_back(ada());
    if (at <= 6) processes.push_back(bo());
    return at_work(processes, {{G::gpu_util, 0}, {G::power, 50}});
  }));
  EXPECT_EQ(usage_of(set, "user", {{"user", "ada"}}), (Figures{8, 0, 0, 6 * 25 + 2 * 50}));
  EXPECT_EQ(usage_of(set, "user", {{"user", "bo"}}), (Figures{6, 0, 0, 6 * 25}));
  EXPECT_EQ(usage_of(set, "user", {{"user", "root"}}), Figures(4));
  EXPECT_EQ(parts_of(set), (Figures{400, 100, 0}));
  EXPECT_EQ(sample(set, "user_last_seen_timestamp_seconds", {{"user", "ada"}}), epoch + 8);
}

TEST(UsageAccumulator, CountsIdleTimeFromTheLastWork) {
  const SampleSet set = accumulated(ticks(10, [](int at) {
    return at_work({ada({{P::gpu_util, at < 3 ? 50.0 : 0}}), bo({{P::gpu_util, 50}})});
  }));
  EXPECT_EQ(sample(set, "tenant_idle_seconds", {{"user", "ada"}}), 7);
  EXPECT_EQ(sample(set, "tenant_idle_seconds", {{"user", "bo"}}), 0);
}

TEST(UsageAccumulator, WhatCannotBeToldIsAbsentRatherThanZero) {
  const SampleSet shared =
      accumulated(steady(10, {hosting(gpu({{G::power, 100}}), {ada(), bo()})}));
  EXPECT_EQ(usage_of(shared, "slurm_job"), (Figures{10, absent, absent, absent}));
  EXPECT_EQ(sample(shared, "slurm_job_unmeasured_seconds_total"), 10);
  EXPECT_EQ(parts_of(shared), (Figures{0, 0, 1000}));
  const SampleSet no_sensor = accumulated(steady(10, {hosting(gpu({{G::gpu_util, 50}}), {ada()})}));
  EXPECT_EQ(usage_of(no_sensor, "slurm_job"), (Figures{10, 5, absent, absent}));
  EXPECT_EQ(sample(no_sensor, "slurm_job_unmeasured_seconds_total"), 10);
  EXPECT_EQ(parts_of(no_sensor), Figures(3));
  const SampleSet nameless =
      accumulated(steady(10, {at_work({process(5, "", {{P::gpu_util, 100}})})}));
  EXPECT_EQ(parts_of(nameless), (Figures{0, 0, 1000}));
}

TEST(UsageAccumulator, WhoHasAllOfAGpusTenantsHasAllOfItsEnergy) {
  const auto of = [](const Process& first, const Process& second) {
    return accumulated(steady(10, {hosting(gpu({{G::power, 100}}), {first, second})}));
  };
  const SampleSet instances =
      of(ada({{P::gpu_instance, 1}}), ada({{P::pid, 9}, {P::gpu_instance, 2}}));
  EXPECT_EQ(usage_of(instances, "slurm_job"), (Figures{10, absent, 1000, 0}));
  EXPECT_EQ(sample(instances, "slurm_job_unmeasured_seconds_total"), absent);
  const SampleSet jobs = of(ada(), ada({{P::pid, 9}, {P::job, "8"}}));
  EXPECT_EQ(usage_of(jobs, "user"), (Figures{10, absent, 1000, 0}));
  EXPECT_EQ(usage_of(jobs, "slurm_job", {{"slurm_job", "8"}}),
            (Figures{10, absent, absent, absent}));
}

TEST(UsageAccumulator, AResetOfTheGpusCounterCostsNothing) {
  const Ticks all =
      ticks(10, [](int at) { return at_work({ada()}, {{G::energy, 100.0 * (at % 6)}}); });
  EXPECT_EQ(usage_of(accumulated(all), "user"), (Figures{10, 10, 1000, 0}));
}

TEST(UsageAccumulator, ALongStallBillsNobodyForAnothersWork) {
  const Process idle = ada({{P::gpu_util, 0}});
  const SampleSet set = accumulated(ticks(20, [&](int at) {
    if (at <= 2) return at_work({idle, bo({{P::gpu_util, 100}})}, {{G::energy, 100.0 * at}});
    if (at < 20) return gpu_that_is(GpuState::stalled);
    return at_work({idle}, {{G::gpu_util, 0}, {G::energy, 2000}});
  }));
  EXPECT_EQ(usage_of(set, "user", {{"user", "ada"}}), (Figures{20, 0, 0, 0}));
  EXPECT_EQ(parts_of(set), (Figures{200, 0, 1800}));
}

// Ada works alone until the GPU stalls for 20 s, and shares it evenly with Bo afterwards.
SampleSet across_a_stall(bool has_counter) {
  return accumulated(ticks(22, [=](int at) {
    if (at > 1 && at < 21) return gpu_that_is(GpuState::stalled);
    std::vector processes{ada({{P::gpu_util, 50}})};
    if (at > 1) processes.push_back(bo({{P::gpu_util, 50}}));
    return has_counter ? at_work(processes, {{G::energy, 100.0 * at}}) : at_work(processes);
  }));
}

TEST(UsageAccumulator, AStallIsChargedOnlyToWhoWasThereBeforeAndAfter) {
  const SampleSet set = across_a_stall(true);
  EXPECT_EQ(sample(set, "user_energy_joules_total", {{"user", "ada"}}), 100 + 1000 + 50);
  EXPECT_EQ(usage_of(set, "user", {{"user", "bo"}, {"since", "1700000021.000000"}}),
            (Figures{1, 0.5, 50, 0}));
  EXPECT_EQ(parts_of(set), (Figures{1200, 0, 1000}));
  EXPECT_EQ(sample(set, "user_unmeasured_seconds_total", {{"user", "ada"}}), absent);
}

TEST(UsageAccumulator, WithoutACounterAStallIsUnmeasured) {
  const SampleSet set = across_a_stall(false);
  EXPECT_EQ(sample(set, "user_energy_joules_total", {{"user", "ada"}}), 100 + 50);
  EXPECT_EQ(sample(set, "user_unmeasured_seconds_total", {{"user", "ada"}}), 20);
  EXPECT_EQ(parts_of(set), (Figures{200, 0, 0}));
}

TEST(UsageAccumulator, WhoComesOrGoesUnseenHasThatTimeBesideIt) {
  const auto unseen = [](const SampleSet& set) {
    Figures seconds;
    for (const char* user : {"ada", "bo", "cy"})
      seconds.push_back(sample(set, "user_unseen_seconds", {{"user", user}}));
    return seconds;
  };
  Gpu unlisted;
  unlisted.processes.missing = Reason::error;
  for (const Gpu& blind : {gpu_that_is(GpuState::stalled), unlisted}) {
    Ticks all =
        ticks(11, [&](int at) { return at <= 2 ? at_work({ada(), process(4, "cy")}) : blind; });
    EXPECT_EQ(unseen(accumulated(all)), (Figures{9, absent, 9}));
    EXPECT_EQ(sample(accumulated(all), "user_active", {{"user", "ada"}}), 1);
    all.push_back(tick(12, {at_work({bo(), process(4, "cy")})}));
    EXPECT_EQ(unseen(accumulated(all)), (Figures{10, 10, 0}));
    EXPECT_EQ(sample(accumulated(all), "user_active", {{"user", "ada"}}), 0);
  }
}

SampleSet written_for(const FaultCounters& counters, const Gpu& latest) {
  SampleSet set;
  counters.write(latest, set);
  return set;
}

TEST(FaultCounters, CountXidsByNumberWithTheirLastTime) {
  FaultCounters counters;
  for (const XidEvent& event : {XidEvent{5, 0, 13}, {6, 0, 79}, {8, 0, 13}}) counters.add(event);
  const SampleSet set = written_for(counters, gpu_that_is(GpuState::lost));
  EXPECT_EQ(sample(set, "gpu_xid_errors_total", {{"xid", "13"}, {"fault", "program"}}), 2);
  EXPECT_EQ(sample(set, "gpu_xid_errors_total", {{"xid", "79"}, {"fault", "system"}}), 1);
  EXPECT_EQ(sample(set, "gpu_xid_last_seen_timestamp_seconds", {{"xid", "13"}}), 8);
}

TEST(FaultCounters, AFloodOfXidsDropsTheOneThatWasSeenLongestAgo) {
  FaultCounters counters;
  for (unsigned xid = 1; xid <= 64; ++xid) counters.add({xid == 30 ? 1.0 : 2.0, 0, xid});
  counters.add({3, 0, 65});
  const SampleSet set = written_for(counters, gpu());
  EXPECT_EQ(set.families().at("gwatt_gpu_xid_errors_total").samples.size(), 64U);
  EXPECT_EQ(sample(set, "gpu_xid_errors_total", {{"xid", "30"}}), absent);
}

TEST(FaultCounters, SampleThrottleTimeOnlyWhereTheDriverCountsNone) {
  const Gpu slowed = gpu({{G::throttle, power_cap_bit | hw_slowdown_bit}});
  FaultCounters counters;
  counters.add(slowed, 2);
  counters.add(gpu({{G::throttle, 0}}), 1);
  counters.add(slowed, 0.5);
  const auto seconds = [&](const Gpu& latest, const std::string& cause) {
    return sample(written_for(counters, latest), "gpu_throttled_seconds_total", {{"cause", cause}});
  };
  EXPECT_EQ(seconds(slowed, "power_cap"), 2.5);
  EXPECT_EQ(seconds(slowed, "hw_slowdown"), 2.5);
  EXPECT_EQ(seconds(slowed, "sw_thermal"), 0);
  EXPECT_EQ(seconds(slowed, "display_clock"), absent);
  EXPECT_EQ(seconds(with(slowed, {{G::power_cap_time, 900}}), "power_cap"), 900);
  EXPECT_EQ(seconds(with(slowed, {{G::power_cap_time, Reason::stalled}}), "power_cap"), absent);
  const SampleSet set = written_for(counters, slowed);
  EXPECT_EQ(sample(set, "gpu_throttled", {{"cause", "power_cap"}}), 1);
  EXPECT_EQ(sample(set, "gpu_throttled", {{"cause", "sw_thermal"}}), 0);
}

// What an exporter serves after those ticks.
class Scrape {
 public:
  explicit Scrape(const Ticks& all, double linger = 300) {
    Exporter exporter({.linger = linger, .dcgm = std::nullopt});
    exporter.keep_last_sample_fresh();
    play(all, exporter);
    text_ = *exporter.metrics();
  }

  // The values of that name whose lines have `words`.
  [[nodiscard]] Numbers values(const std::string& name, std::string_view words = "") const {
    Numbers matches;
    std::istringstream lines(text_);
    for (std::string line; std::getline(lines, line);) {
      if (line.substr(0, line.find_first_of("{ ")) == "gwatt_" + name &&
          line.find(words) != std::string::npos)
        matches.push_back(std::stod(line.substr(line.rfind(' '))));
    }
    return matches;
  }

 private:
  std::string text_;
};

TEST(Exporter, ASlowLogHasNoGaps) {
  Ticks all;
  for (int at = 0; at <= 100; at += 10) all.push_back(tick(at, {at_work({ada()})}));
  EXPECT_EQ(Scrape(all).values("user_energy_joules_total"), Numbers{10'000});
  EXPECT_EQ(Scrape(all).values("samples_total"), Numbers{11});
}

TEST(Exporter, AGapAddsNoThrottleTime) {
  const Ticks all = with_gap(steady(100, {gpu({{G::throttle, hw_slowdown_bit}})}), 10, 90);
  EXPECT_EQ(Scrape(all).values("gpu_throttled_seconds_total", "hw_slowdown"), Numbers{20});
}

TEST(Exporter, CountersStayForTheLingerAfterTheirJobOrTheirGpuHasGone) {
  using Gpus = std::vector<Gpu>;
  for (const Gpus& after : {Gpus{at_work({})}, Gpus{gpu_that_is(GpuState::lost)}, Gpus()}) {
    const auto until = [&](int last) {
      return Scrape(ticks(last, [&](int at) { return at <= 2 ? Gpus{at_work({ada()})} : after; }),
                    10);
    };
    EXPECT_EQ(until(12).values("slurm_job_energy_joules_total"), Numbers{200});
    EXPECT_EQ(until(12).values("slurm_job_active"), Numbers{0});
    EXPECT_EQ(until(12).values("tenant_info"), Numbers());
    EXPECT_EQ(until(30).values("slurm_job_energy_joules_total"), Numbers());
  }
  const Ticks ended = ticks(13, [](int at) { return at <= 2 ? at_work({ada()}) : at_work({}); });
  EXPECT_EQ(Scrape(ended, 10).values("slurm_job_energy_joules_total"), Numbers());
}

TEST(Exporter, CountersThatBeginAnewAreAnotherSeries) {
  const Scrape scrape(
      ticks(10, [](int at) { return at > 2 && at < 9 ? at_work({}) : at_work({ada()}); }), 3);
  EXPECT_EQ(scrape.values("user_energy_joules_total"), Numbers{200});
  EXPECT_EQ(scrape.values("user_energy_joules_total", "1700000008.000000"), Numbers{200});
}

TEST(Exporter, AnotherHostsTicksBeginTheCountersAnew) {
  Ticks all = steady(10, {at_work({ada()})});
  for (Tick& one : all)
    one.snapshot.hostname = std::string(number(one.snapshot.time) < epoch + 7 ? "a" : "b");
  EXPECT_EQ(Scrape(all).values("user_energy_joules_total"), Numbers{300});
}

TEST(Exporter, AFloodOfShortJobsDropsTheOldest) {
  const Scrape scrape(ticks(102, [](int at) {
    std::vector<Process> processes(10, ada());
    int job = 10 * at;
    for (Process& one : processes) one[P::job] = std::to_string(job++);
    return at_work(processes);
  }));
  // Of 1020 jobs that have ended, 1000 stay beside the 10 that run.
  EXPECT_EQ(scrape.values("slurm_job_held_seconds_total").size(), 1010U);
  EXPECT_EQ(scrape.values("exporter_dropped_accounts_total"), Numbers{20});
  EXPECT_EQ(scrape.values("slurm_job_held_seconds_total", "slurm_job=\"19\""), Numbers());
  EXPECT_EQ(scrape.values("slurm_job_held_seconds_total", "slurm_job=\"20\""), Numbers{1});
}

TEST(Exporter, ExpectsEveryGpuThatItHasSeenAndCountsThoseThatAnswer) {
  const Scrape scrape(
      {tick(0, std::vector(4, gpu())),
       tick(1, {gpu(), gpu_that_is(GpuState::asleep), gpu_that_is(GpuState::stalled)})});
  EXPECT_EQ(scrape.values("gpus_expected"), Numbers{4});
  EXPECT_EQ(scrape.values("gpus_present"), Numbers{2});
}

}  // namespace
}  // namespace gwatt::app::made_up

// The arithmetic of a summary, on ticks whose true energy is known.
#include <gtest/gtest.h>

#include <map>
#include <tuple>

#include "support/summaries.hpp"

namespace gwatt::app::made_up {
namespace {

using G = GpuField;

Gpu drawing(double watts) { return gpu({{G::power, watts}}); }
Gpu counting(double watts, double joules) { return gpu({{G::power, watts}, {G::energy, joules}}); }
Gpu working(double watts) { return hosting(drawing(watts), {process(10, "ada")}); }

energy::GpuEnergy only_reading(const Ticks& all) { return summary_of(all).reading_of(0); }
double joules_of(const Summary& summary) { return number(summary.measurement.job.energy); }
double seconds_of(const Summary& summary) { return number(summary.measurement.duration); }

Summarizer::Options between(double since, double until) {
  return {.range = [=](double first, const ClockQuality&) {
    return Period{first + since, first + until};
  }};
}

void add_section(Ticks& all, const std::string& name, double begin, double end) {
  add_event(all, SectionEdge{epoch + begin, name, true});
  add_event(all, SectionEdge{epoch + end, name, false});
}

TEST(Summarizer, IntegratesPowerAsALineThroughItsSamples) {
  const Summary summary = summary_of(
      ticks(20, [](int at) { return std::vector{drawing(100 + 10 * at), drawing(50)}; }));
  EXPECT_EQ(number(summary.start), epoch);
  EXPECT_EQ(seconds_of(summary), 20);
  EXPECT_EQ(joules_of(summary), 4000 + 1000);
  EXPECT_EQ(number(summary.reading_of(0).mean_power), 200);
  EXPECT_EQ(number(summary.gpus.at(0).peak_power), 300);
  EXPECT_EQ(summary.reading_of(0).energy_method.text_or(""), "power");
  // The sensor's calibration alone accounts for 5 %.
  EXPECT_NEAR(number(summary.reading_of(1).energy_error), 55, 5);
}

TEST(Summarizer, WeighsEachReadingByTheTimeThatIsNearestToIt) {
  Ticks all;
  for (const double at : {0, 1, 2, 4, 6})
    all.push_back(tick(at, {gpu({{G::gpu_util, at < 3 ? 0.0 : 80}})}));
  const GpuSummary summary = summary_of(all).gpus.at(0);
  EXPECT_EQ(number(summary.idle_share), 0.5);
  EXPECT_EQ(number(summary.mean_gpu_util), 40);
}

TEST(Summarizer, TheErrorCoversTheLagOfAnOldDriversPower) {
  // The GPU steps from 100 W to 400 W for the last 2 s, and tells the mean of the last second.
  const Gpu card =
      gpu({{G::vendor, "nvidia"}, {G::driver, "525.147.05"}, {G::compute_capability, "8.6"}});
  Ticks all;
  for (int tenth = 0; tenth <= 30; ++tenth)
    all.push_back(
        tick(tenth / 10.0, {with(card, {{G::power, 100.0 + 30 * std::clamp(tenth - 10, 0, 10)}})}));
  const energy::GpuEnergy reading = only_reading(all);
  EXPECT_NEAR(number(reading.energy), 100 + 250 + 400, 0.01);
  EXPECT_GE(number(reading.energy) + number(reading.energy_error), 100 + 2 * 400);
}

TEST(Summarizer, TheCounterSeesWhatPowerSamplesMiss) {
  const auto crests =
      only_reading(ticks(30, [](int at) { return counting(100 + 200 * (at % 2), 240 * at); }));
  EXPECT_NEAR(number(crests.energy), 30 * 240, 15);
  EXPECT_EQ(crests.energy_method.text_or(""), "counter");
  const auto burst =
      only_reading(ticks(4, [](int at) { return counting(20, 20 * at + (at > 1 ? 344 : 0)); }));
  EXPECT_NEAR(number(burst.energy), 80 + 344, 0.01);
  EXPECT_EQ(burst.flags.names(), Words());
}

TEST(Summarizer, AFaultyCounterIsFlaggedAndTheErrorCoversThePower) {
  struct Case {
    std::string name;
    double (*counter)(int second);
    std::string method;
    Words flags;
    double joules = 2000;
  };
  const Words gap{"gap"}, disagrees{"counter_disagrees"};
  // A Value of NaN is absent.
  const std::vector<Case> cases{
      {"reset", [](int at) { return at < 9 ? 5e6 + 100 * at : 100.0 * (at - 9); }, "counter", gap},
      {"leap", [](int at) { return 100 * at + (at > 9 ? 1e12 : 0); }, "counter", gap},
      {"holes", [](int at) { return at == 7 || at == 14 ? NAN : 100.0 * at; }, "counter", {}},
      {"ends", [](int at) { return at < 12 ? 100.0 * at : NAN; }, "power", {}},
      {"stuck", [](int) { return 777.0; }, "power", disagrees},
      {"sticks", [](int at) { return 100.0 * std::min(at, 10); }, "power", disagrees},
      {"disputed", [](int at) { return 57.0 * at; }, "counter", disagrees, 1140},
      {"absurd", [](int at) { return 0.1 * at; }, "power", disagrees}};
  for (const Case& one : cases) {
    SCOPED_TRACE(one.name);
    const auto reading =
        only_reading(ticks(20, [&](int at) { return counting(100, one.counter(at)); }));
    EXPECT_EQ(reading.energy_method.text_or(""), one.method);
    EXPECT_EQ(reading.flags.names(), one.flags);
    EXPECT_NEAR(number(reading.energy), one.joules, 0.005 * one.joules);
    EXPECT_LT(std::abs(number(reading.energy) - 2000), number(reading.energy_error));
  }
}

TEST(Summarizer, APowerOfZeroDoesNotOverruleTheCounter) {
  const auto reading = only_reading(ticks(60, [](int at) { return counting(0, 300 * at); }));
  EXPECT_NEAR(number(reading.energy), 18'000, 180);
  EXPECT_EQ(reading.flags.names(), Words{"counter_disagrees"});
}

TEST(Summarizer, ImpossibleReadingsCountAsMissing) {
  EXPECT_EQ(only_reading(steady(9, {gpu({{G::power, 0}, {G::gpu_util, 90}})})).energy.reason(),
            Reason::error);
  const Summary summary = summary_of(ticks(9, [](int at) {
    const double garbled = at == 5 ? 4'294'967 : 100;
    return gpu({{G::power, garbled}, {G::mem_used, garbled}, {G::mem_total, 1000}});
  }));
  EXPECT_EQ(joules_of(summary), 900);
  EXPECT_EQ(number(summary.gpus.at(0).peak_power), 100);
  EXPECT_EQ(number(summary.gpus.at(0).peak_mem_used), 100);
}

TEST(Summarizer, ATotalHasTheReasonOfAGpuWithoutEnergy) {
  const Summary summary =
      summary_of(steady(5, {drawing(100), gpu({{G::power, Reason::no_permission}})}));
  EXPECT_EQ(number(summary.reading_of(0).energy), 500);
  EXPECT_EQ(summary.measurement.job.energy.reason(), Reason::no_permission);
  EXPECT_EQ(only_reading(steady(0, {drawing(100)})).energy.reason(), Reason::pending);
}

TEST(Summarizer, AShortGapWidensTheErrorAndCountsForNoShare) {
  const Ticks all =
      ticks(100, [](int at) { return gpu({{G::power, 100}, {G::gpu_util, at <= 40 ? 0.0 : 50}}); });
  const Summary summary = summary_of(with_gap(all, 40, 60));
  EXPECT_EQ(joules_of(summary), 10'000);
  EXPECT_GT(number(summary.reading_of(0).energy_error), 2000);
  EXPECT_EQ(summary.reading_of(0).flags.names(), Words{"gap"});
  EXPECT_EQ(number(summary.gpus.at(0).idle_share), 0.5);
}

TEST(Summarizer, ALongGapWithdrawsTheTotal) {
  const auto reading = only_reading(with_gap(steady(100, {drawing(100)}), 10, 90));
  EXPECT_FALSE(reading.energy.present());
  EXPECT_EQ(number(reading.partial_energy), 2000);
  EXPECT_EQ(reading.flags.names(), Words{"gap"});
}

TEST(Summarizer, SlowSamplingIsNoGapButAFirstIntervalOfAnHourIs) {
  Ticks slow;
  for (int at = 0; at <= 100; at += 10) slow.push_back(tick(at, {drawing(100)}));
  EXPECT_EQ(only_reading(slow).flags.names(), Words());
  const Ticks late = joined(steady(0, {drawing(100)}), later_by(3600, steady(10, {drawing(100)})));
  EXPECT_EQ(only_reading(late).flags.names(), Words{"gap"});
}

TEST(Summarizer, ACounterBridgesAGapUnlessItIsResetInIt) {
  const Ticks all =
      ticks(100, [](int at) { return counting(100, 100 * at + (at > 50 ? 7000 : 0)); });
  EXPECT_NEAR(number(only_reading(with_gap(all, 10, 90)).energy), 17'000, 34);
  const Ticks reset = ticks(500, [](int at) { return gpu({{G::energy, 300.0 * (at % 400)}}); });
  const auto reading = only_reading(with_gap(reset, 99, 400));
  EXPECT_FALSE(reading.energy.present());
  EXPECT_EQ(reading.flags.names(), Words{"gap"});
}

TEST(Summarizer, AGpuThatGoesOrComesHasOnlyAPartialEnergy) {
  for (const bool goes : {true, false}) {
    const Summary summary = summary_of(ticks(20, [&](int at) {
      const bool is_there = goes ? at <= 10 : at >= 10;
      return is_there ? std::vector{drawing(10), drawing(100)} : std::vector{drawing(10)};
    }));
    EXPECT_EQ(number(summary.reading_of(0).energy), 200);
    EXPECT_EQ(number(summary.reading_of(1).partial_energy), 1000);
    EXPECT_FALSE(summary.reading_of(1).energy.present());
    EXPECT_FALSE(summary.measurement.job.energy.present());
  }
}

TEST(Summarizer, FollowsAGpuWhoseIndexShifts) {
  const Gpu first = with(drawing(100), {{G::uuid, "GPU-a"}});
  const Gpu second = with(drawing(300), {{G::uuid, "GPU-b"}});
  const Summary summary = summary_of(ticks(
      100, [&](int at) { return at <= 50 ? std::vector{first, second} : std::vector{second}; }));
  EXPECT_EQ(number(summary.gpus.at(0).peak_power), 100);
  EXPECT_EQ(summary.gpus.at(1).uuid.text_or(""), "GPU-b");
  EXPECT_EQ(number(summary.reading_of(1).energy), 30'000);
}

TEST(Summarizer, ARangeCutsBetweenSamples) {
  const Ticks all =
      ticks(100, [](int at) { return gpu({{G::power, 2.0 * at}, {G::mem_used, 1.0 * at}}); });
  const Summary summary = summary_of(all, between(10.5, 70));
  EXPECT_EQ(number(summary.start), epoch + 10.5);
  EXPECT_EQ(seconds_of(summary), 59.5);
  EXPECT_EQ(joules_of(summary), 70 * 70 - 10.5 * 10.5);
  EXPECT_EQ(number(summary.gpus.at(0).peak_mem_used), 70);
}

TEST(Summarizer, ARangeIsCutToTheTicksAndOneBesideThemHasNoSummary) {
  const Ticks all = steady(10, {drawing(100)});
  EXPECT_EQ(seconds_of(summary_of(all, between(-50, 50))), 10);
  for (const double since : {-20, 11}) {
    Summarizer summarizer(between(since, since + 5));
    play(all, summarizer);
    EXPECT_FALSE(summarizer.finish()) << since;
  }
}

TEST(Summarizer, IsDoneOnlyOnceTheTicksAreWellPastTheRange) {
  for (const int last : {10, 600}) {
    Summarizer summarizer(between(0, 10));
    play(steady(last, {drawing(100)}), summarizer);
    EXPECT_EQ(summarizer.is_done(), last == 600);
  }
}

TEST(Summarizer, AnEndingAfterTheRangeIsNotTold) {
  Ticks all = as_run(steady(100, {working(10)}));
  all.back().run_events.back() = CommandExit{epoch + 100, 137.0, std::string("SIGKILL")};
  const Summary cut = summary_of(all, between(0, 99.5));
  EXPECT_EQ(joules_of(cut), 995);
  EXPECT_FALSE(cut.exit_status.present() || cut.signal.present());
  EXPECT_EQ(cut.notes, Words());
  const Summary whole = summary_of(all, between(0, 100));
  EXPECT_EQ(number(whole.exit_status), 137);
  EXPECT_EQ(whole.signal.text_or(""), "SIGKILL");
  EXPECT_TRUE(has_note(whole, "RAM runs out"));
}

TEST(Summarizer, TicksWithoutTimesGiveEnergyOnlyWithAnInterval) {
  Ticks all = steady(4, {drawing(30)});
  for (Tick& one : all) one.snapshot.time = {};
  const Summary summary = summary_of(all);
  EXPECT_FALSE(summary.start.present() || summary.measurement.duration.present());
  EXPECT_FALSE(summary.reading_of(0).energy.present());
  EXPECT_EQ(number(summary.reading_of(0).mean_power), 30);
  EXPECT_TRUE(has_note(summary, "--interval"));
  EXPECT_EQ(joules_of(summary_of(all, {}, {.interval = 0.5})), 60);
}

TEST(Summarizer, TimesInWholeSecondsLoseNoSample) {
  Ticks all;
  for (int tenth = 0; tenth <= 100; ++tenth)
    all.push_back(tick(std::floor(tenth / 10.0), {drawing(tenth % 10 == 5 ? 100 : 0)}));
  EXPECT_NEAR(joules_of(summary_of(all)), 10 * 100 * 0.1, 0.01);
}

TEST(Summarizer, TimeGoesOnWhereTheClockStepsBack) {
  const Summary summary = summary_of(joined(steady(50, {drawing(10)}), steady(50, {drawing(20)})));
  EXPECT_EQ(seconds_of(summary), 50 + 1 + 50);
  EXPECT_EQ(joules_of(summary), 500 + 15 + 1000);
  EXPECT_EQ(summary.measurement.flags().names(), Words{"gap"});
  EXPECT_TRUE(has_note(summary, "steps back"));
}

TEST(Summarizer, OverlappingFilesAddNoTime) {
  const Summary summary =
      summary_of(joined(steady(59, {drawing(200)}), later_by(40, steady(60, {drawing(200)}))));
  EXPECT_EQ(seconds_of(summary), 100);
  EXPECT_EQ(joules_of(summary), 20'000);
  EXPECT_TRUE(has_note(summary, "left out"));
}

TEST(Summarizer, NotesAChangeOfThePowerMode) {
  Ticks all = steady(2, {drawing(10)});
  for (Tick& one : all) one.snapshot.host[HostField::power_mode] = std::string("25W");
  EXPECT_EQ(summary_of(all).notes, Words());
  all.back().snapshot.host[HostField::power_mode] = std::string("MAXN");
  EXPECT_EQ(summary_of(all).power_mode.text_or(""), "25W");
  EXPECT_TRUE(has_note(summary_of(all), "changed to MAXN"));
}

// Each section's name, count, seconds and joules.
using SectionFigures = std::vector<std::tuple<std::string, double, double, double>>;

SectionFigures sections_of(const Summary& summary) {
  SectionFigures figures;
  for (const SectionSummary& one : summary.sections) {
    figures.emplace_back(one.name, one.count, number(one.measurement.duration),
                         number(one.measurement.job.energy));
  }
  return figures;
}

TEST(Summarizer, GivesEachSectionAndRunTheModeInWhichItBegan) {
  Ticks all = as_run(steady(20, {working(100)}));
  for (std::size_t second = 0; second < all.size(); ++second)
    all[second].snapshot.host[HostField::power_mode] = std::string(second < 10 ? "25W" : "MAXN");
  add_section(all, "early", 8, 12);
  add_section(all, "late", 11, 13);
  add_section(all, "early", 15, 16);
  const Summary summary = summary_of(all);
  EXPECT_EQ(summary.runs.at(0).power_mode.text_or(""), "25W");
  EXPECT_EQ(summary.sections.at(0).power_mode.text_or(""), "25W");
  EXPECT_EQ(summary.sections.at(1).power_mode.text_or(""), "MAXN");
}

TEST(Summarizer, WindowsOfOneNameCountEachMomentOnce) {
  Ticks all = as_run(steady(20, {working(100)}),
                     [](Progress& progress, double at) { progress.cpu_time = 3 + at / 2; });
  add_section(all, "all", 1, 19);
  add_section(all, "rank", 2, 6);
  add_section(all, "rank", 4, 8);
  add_section(all, "rank", 12, 14);
  add_event(all, SectionEdge{epoch + 15, "open", true});
  const Summary whole = summary_of(all);
  EXPECT_EQ(sections_of(whole),
            (SectionFigures{{"all", 1, 18, 1800}, {"rank", 3, 8, 800}, {"open", 1, 5, 500}}));
  EXPECT_EQ(number(whole.cpu_time), 10);
  const Summary part = summary_of(all, between(5, 13));
  EXPECT_EQ(sections_of(part), (SectionFigures{{"all", 1, 8, 800}, {"rank", 3, 4, 400}}));
  EXPECT_EQ(number(part.cpu_time), 4);
}

// It takes 10 s, with one step and one second of CPU time each second.
Ticks run_from(double second, double watts) {
  return as_run(later_by(second, steady(10, {working(watts)})), [](Progress& progress, double at) {
    progress.cpu_time = at;
    if (at > 0) progress.counters = {{"steps", at}};
  });
}

TEST(Summarizer, RepeatsHaveAMeanAndADeviation) {
  const Summary summary =
      summary_of(joined(joined(run_from(0, 100), run_from(20, 200)), run_from(40, 300)));
  EXPECT_EQ(seconds_of(summary), 30);
  EXPECT_EQ(joules_of(summary), 6000);
  const Repeats repeats = summary.repeats().value_or(Repeats());
  EXPECT_EQ(number(repeats.energy.mean), 2000);
  EXPECT_EQ(number(repeats.energy.stdev), 1000);
  EXPECT_EQ(number(repeats.duration.stdev), 0);
  EXPECT_FALSE(summary_of(run_from(0, 100)).repeats());
}

TEST(Summarizer, AKilledRunAndItsRestartAreTwoRunsWithoutThePause) {
  for (const double pause : {1, 3600}) {
    SCOPED_TRACE(pause);
    Ticks killed = run_from(0, 100);
    killed.back().run_events.pop_back();
    add_event(killed, SectionEdge{epoch + 1, "open", true});
    const Summary summary = summary_of(joined(killed, run_from(10 + pause, 300)));
    ASSERT_EQ(summary.runs.size(), 2U);
    EXPECT_FALSE(summary.runs[0].exit_status.present());
    EXPECT_EQ(number(summary.runs[0].measurement.job.energy), 1000);
    EXPECT_EQ(number(summary.runs[1].measurement.job.energy), 3000);
    EXPECT_EQ(seconds_of(summary), 20);
    EXPECT_EQ(number(summary.cpu_time), 20);
    EXPECT_EQ(number(summary.counters.at(0).total), 20);
    EXPECT_EQ(sections_of(summary), (SectionFigures{{"open", 1, 9, 900}}));
    EXPECT_EQ(summary.measurement.flags().names(), Words());
    EXPECT_TRUE(has_note(summary, "breaks off"));
  }
}

// The labels of each step, by the second at which it ends.
using StepLog = std::multimap<double, std::string>;

void add_steps(StepLog& steps, int count, double seconds, double begin,
               const std::string& labels = "") {
  for (int step = 1; step <= count; ++step) steps.emplace(begin + seconds * step, labels);
}

// The counter is read every 50 ms, as `gwatt run` does.
Ticks stepping(const Ticks& snapshots, const StepLog& steps) {
  Ticks all = as_run(snapshots, [&](Progress& progress, double at) {
    progress.counters = {
        {"steps", static_cast<double>(std::distance(steps.begin(), steps.upper_bound(at))), 1}};
  });
  std::map<double, std::map<std::string, double>> amounts_by_reading;
  for (const auto& [second, labels] : steps) {
    auto& amounts = amounts_by_reading[std::ceil(second * 20)];
    ++amounts[""];
    if (!labels.empty()) ++amounts[labels];
  }
  for (const auto& [reading, amounts] : amounts_by_reading) {
    CounterDeltas counts{epoch + reading / 20, epoch + (reading - 1) / 20, {}};
    for (const auto& [labels, amount] : amounts)
      counts.counters.push_back({"steps", labels, amount});
    add_event(all, counts);
  }
  return all;
}

TEST(Summarizer, AStepsEnergyLeavesOutLoadingAndPauses) {
  // After 30 s at 80 W come two epochs of 45 s at 300 W, with 40 s between them.
  const Ticks snapshots = ticks(170, [](int at) {
    return working((at >= 30 && at <= 76) || (at >= 115 && at <= 161) ? 300 : 80);
  });
  for (const double seconds : {0.01, 0.07, 0.3, 1.7, 9.0}) {
    SCOPED_TRACE(seconds);
    const int count = static_cast<int>(std::lround(45 / seconds));
    StepLog steps;
    for (const double begin : {30.013, 115.013}) add_steps(steps, count, seconds, begin);
    const RunCounter counter = summary_of(stepping(snapshots, steps)).counters.at(0);
    EXPECT_TRUE(counter.is_timed);
    EXPECT_EQ(number(counter.total), 2 * count);
    EXPECT_NEAR(number(counter.energy.energy) / (300 * seconds), 1, 0.005);
    EXPECT_NEAR(number(counter.rate) * seconds, 1, 0.005);
  }
}

TEST(Summarizer, LongStepsAmongShortOnesCount) {
  StepLog steps{{1.01, ""}};
  for (int begin = 1; begin < 16; begin += 3) {
    add_steps(steps, 5, 0.2, begin + 0.01);
    add_steps(steps, 1, 2, begin + 1.01);
  }
  const RunCounter counter = summary_of(stepping(steady(18, {working(500)}), steps)).counters.at(0);
  EXPECT_NEAR(number(counter.rate), 6 / 3.0, 0.001);
  EXPECT_NEAR(number(counter.energy.energy), 250, 0.1);
}

TEST(Summarizer, LabelsThatTakeTurnsEachGetTheirOwnTime) {
  StepLog steps;
  add_steps(steps, 12, 2, 0.01, "long");
  add_steps(steps, 12, 2, 0.51, "short");
  const RunCounter counter = summary_of(stepping(steady(27, {working(100)}), steps)).counters.at(0);
  ASSERT_EQ(counter.labels.size(), 2U);
  for (const CounterSummary& one : counter.labels)
    EXPECT_NEAR(number(one.energy.energy), one.name == "long" ? 150 : 50, 0.01) << one.name;
}

TEST(Summarizer, ACountAtEitherEdgeOfTheWorkIsThatSections) {
  for (const double counted_at : {0.522, 2.519}) {
    SCOPED_TRACE(counted_at);
    StepLog steps;
    add_steps(steps, 4, 3, counted_at - 3);
    Ticks all = stepping(steady(13, {working(100)}), steps);
    for (const double turn : {0, 3, 6, 9}) {
      add_section(all, "fetch", turn + 0.12, turn + 0.52);
      add_section(all, "infer", turn + 0.521, turn + 2.52);
    }
    const Summary summary = summary_of(all);
    EXPECT_TRUE(summary.sections.at(0).counters.empty());
    EXPECT_EQ(number(summary.sections.at(1).counters.at(0).total), 4);
    EXPECT_NEAR(number(summary.sections.at(1).counters.at(0).energy.energy), 200, 2);
  }
}

TEST(Summarizer, ACounterThatChangesOnceIsOfTheWholeRun) {
  StepLog steps;
  add_steps(steps, 4, 0, 9.51);
  const RunCounter counter = summary_of(stepping(steady(10, {working(100)}), steps)).counters.at(0);
  EXPECT_FALSE(counter.is_timed);
  EXPECT_EQ(number(counter.energy.energy), 1000 / 4.0);
}

}  // namespace
}  // namespace gwatt::app::made_up

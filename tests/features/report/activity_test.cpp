// The holders and events of a machine's recording, and the summary of one of its jobs.
#include <gtest/gtest.h>

#include "features/report/condense.hpp"
#include "features/report/job_report.hpp"
#include "lib/model/error.hpp"
#include "support/summaries.hpp"

namespace gwatt::app::made_up {
namespace {

using EventKind = MachineEvent::Kind;

Gpu busy_with(std::vector<Process> processes) {
  const double util = processes.empty() ? 0 : 100;
  return hosting(gpu({{GpuField::power, 100 + 3 * util}, {GpuField::gpu_util, util}}),
                 std::move(processes));
}

Gpu held_between(int second, int first, int last, const Process& holder) {
  return second >= first && second <= last ? busy_with({holder}) : busy_with({});
}

Activity activity_in(const Ticks& all) {
  return summary_of(all, {.lists_activity = true}).activity.value_or(Activity());
}

Summary job_in(const Ticks& all, const JobChoice& choice, Period range = {-HUGE_VAL, HUGE_VAL}) {
  Summarizer::Options options;
  options.range = [range](double first, const ClockQuality&) {
    return Period{first + range.begin, first + range.end};
  };
  return summarize_job(choice, options, [&](Sink& sink, bool) {
    play(all, sink);
    return InputRemarks();
  });
}

JobEnding ending_in(const Summary& summary) {
  return summary.chosen_job.value_or(ChosenJob()).ending;
}

const JobChoice pid_seven{7, {}, {}};

TEST(Holders, AStallDoesNotEndAHolding) {
  const Activity activity = activity_in(ticks(30, [](int second) {
    return second >= 10 && second < 15 ? gpu_that_is(GpuState::stalled)
                                       : held_between(second, 5, 20, process(7, "ada"));
  }));
  ASSERT_EQ(activity.holders.at(0).items.size(), 1U);
  const Holding& holding = activity.holders.at(0).items[0];
  EXPECT_EQ(std::pair(holding.begin, holding.end), std::pair(5.0, 20.0));
  ASSERT_EQ(activity.events.items.size(), 1U);
  const MachineEvent& stall = activity.events.items[0];
  EXPECT_EQ(std::tuple(stall.kind, stall.begin, stall.end),
            std::tuple(EventKind::gpu_stalled, 10.0, 15.0));
}

TEST(Holders, OnlyWhatCrossesTheRangesEdgeIsMarked) {
  const Ticks all = ticks(30, [](int second) {
    return std::vector{held_between(second, 5, 20, process(7, "ada")),
                       held_between(second, 10, 25, process(8, "bo")),
                       held_between(second, 0, 9, process(9, "cy"))};
  });
  const auto range = [](double first, const ClockQuality&) {
    return Period{first + 10, first + 20};
  };
  const Activity activity =
      summary_of(all, {.range = range, .lists_activity = true}).activity.value_or(Activity());
  ASSERT_EQ(activity.holders.size(), 2U);
  const auto edges = [&](int gpu) {
    const Holding& one = activity.holders.at(gpu).items.at(0);
    return std::tuple(one.begins_earlier, one.begin, one.end, one.ends_later);
  };
  EXPECT_EQ(edges(0), std::tuple(true, 0.0, 10.0, false));
  EXPECT_EQ(edges(1), std::tuple(false, 0.0, 10.0, true));
}

TEST(Holders, AReusedPidIsAnotherHolderEvenWithoutABreak) {
  const Activity activity = activity_in(ticks(20, [](int second) {
    return busy_with(
        {process(7, "ada", {{ProcessField::age, second < 10 ? second + 5 : second - 9.5}})});
  }));
  EXPECT_EQ(mapped(activity.holders.at(0).items, &Holding::end), (Numbers{9, 20}));
}

TEST(Holders, ManyShortProcessesAreMergedAndALongOneIsNot) {
  const Activity activity = activity_in(ticks(1999, [](int second) {
    return busy_with({process(7, "ada"), process(100 + static_cast<unsigned>(second), "ada")});
  }));
  const CondensedList<Holding>& list = activity.holders.at(0);
  std::size_t count = list.left_out;
  for (const Holding& holding : list.items) count += holding.count;
  EXPECT_EQ(count, 2001U);
  EXPECT_LE(list.items.size(), 200U);
  const Holding* const steady = find_by(list.items, Value(7.0), &Holding::pid);
  ASSERT_NE(steady, nullptr);
  EXPECT_EQ(std::pair(steady->count, steady->end), std::pair(std::size_t{1}, 1999.0));
}

TEST(Holders, UsersAreNeverMergedAndTheShortestAreLeftOut) {
  CondensedList<Holding> list;
  for (int user = 1; user <= 5; ++user) {
    Holding& holding = list.items.emplace_back();
    holding.user = std::to_string(user);
    holding.end = user;
  }
  condense(list, 2);
  EXPECT_EQ(mapped(list.items, &Holding::importance), (Numbers{5, 4}));
  EXPECT_EQ(list.left_out, 3U);
}

TEST(MachineEvents, AFloodOfOneXidDoesNotHideAnother) {
  Ticks all = steady(1500, {busy_with({})});
  for (Tick& one : all) one.snapshot.events.push_back({number(one.snapshot.time), 0, 13});
  all[700].snapshot.events.push_back({epoch + 700, 0, 79});
  const std::vector<MachineEvent> events = activity_in(all).events.items;
  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(std::pair(events[0].xid, events[0].count), std::pair(13UL, 1501UL));
  EXPECT_EQ(std::pair(events[1].xid, events[1].begin), std::pair(79UL, 700.0));
}

TEST(ChosenJob, AUserIsNotChargedBetweenJobs) {
  const Ticks all = ticks(100, [](int second) {
    return second < 50 ? held_between(second, 10, 20, process(7, "ada"))
                       : held_between(second, 80, 90, process(8, "ada"));
  });
  const Summary summary = job_in(all, {{}, "ada", {}});
  // 400 W for twice 10 s, and for half a second at each of the two inner edges.
  EXPECT_NEAR(number(summary.measurement.job.energy), 400 * 21, 100);
  EXPECT_EQ(number(summary.measurement.duration), 80);
  EXPECT_NEAR(number(summary.charged_use().gpu_seconds), 21, 1e-6);
}

TEST(ChosenJob, AUserGetsAGapOnlyIfOneProcessOutlastsIt) {
  const auto joules = [](const Process& later) {
    const Ticks all = ticks(
        1020, [&](int second) { return busy_with({second < 500 ? process(7, "ada") : later}); });
    return number(job_in(with_gap(all, 400, 620), {{}, "ada", {}}).measurement.job.energy);
  };
  EXPECT_NEAR(joules(process(7, "ada")), 400 * 1020, 400);
  EXPECT_NEAR(joules(process(8, "ada")), 400 * 800, 400);
  EXPECT_NEAR(joules(process(7, "ada", {{ProcessField::age, 120}})), 400 * 800, 400);
}

TEST(ChosenJob, AGapAtOtherPowerLeavesAUsersEnergyAsItIs) {
  const Ticks all = ticks(1020, [](int second) {
    const double joules = second <= 10 ? 400 * second : 4000 + 100'000 + 400 * (second - 1010);
    return with(busy_with({process(second < 500 ? 7 : 8, "ada")}), {{GpuField::energy, joules}});
  });
  const Summary summary = job_in(with_gap(all, 10, 1010), {{}, "ada", {}});
  EXPECT_NEAR(number(summary.measurement.job.energy), 400 * 20, 100);
}

TEST(ChosenJob, TicksThatAWriterAddsMeanwhileDoNotEndIt) {
  int seconds = 20;
  const Summary summary = summarize_job(pid_seven, {}, [&](Sink& sink, bool) {
    play(steady(std::exchange(seconds, 25), {busy_with({process(7, "ada")})}), sink);
    return InputRemarks();
  });
  EXPECT_EQ(ending_in(summary).outcome, JobEnding::Outcome::recording_ended);
}

TEST(ChosenJob, OfProcessesWithOnePidTheLastInTheRangeIsTaken) {
  const Ticks all = ticks(100, [](int second) {
    return second < 50 ? held_between(second, 10, 20, process(7, "ada"))
                       : held_between(second, 60, 90, process(7, "bo"));
  });
  const Summary last = job_in(all, pid_seven);
  EXPECT_NEAR(number(last.measurement.job.energy), 400 * 30, 40);
  EXPECT_TRUE(has_note(last, "2 processes had this PID"));
  const Summary first = job_in(all, pid_seven, {0, 59.5});
  EXPECT_NEAR(number(first.measurement.job.energy), 400 * 10, 40);
  EXPECT_FALSE(has_note(first, "had this PID"));
  EXPECT_THROW(job_in(all, pid_seven, {20.5, 59.5}), Error);
}

TEST(ChosenJob, ARangeCutsItAtTheRangesOwnEdges) {
  const Summary summary =
      job_in(steady(100, {busy_with({process(7, "ada")})}), pid_seven, {10.5, 20.75});
  EXPECT_NEAR(number(summary.measurement.job.energy), 400 * 10.25, 1e-3);
  EXPECT_EQ(ending_in(summary).outcome, JobEnding::Outcome::still_running);
}

TEST(ChosenJob, ItsStartIsCutOnlyIfAnEarlierReadingListsIt) {
  const Ticks all =
      ticks(30, [](int second) { return held_between(second, 10, 20, process(7, "ada")); });
  for (const double begin : {9.5, 10.0, 10.5, 11.0, 15.0}) {
    EXPECT_EQ(has_note(job_in(all, pid_seven, {begin, 30}), "from the start"), begin > 10) << begin;
  }
}

TEST(ChosenJob, ItsEndIsNotClaimedWhereItWasNotSeen) {
  const Gpu held = busy_with({process(7, "ada")});
  EXPECT_EQ(ending_in(job_in(steady(20, {held}), pid_seven)).outcome,
            JobEnding::Outcome::recording_ended);
  const JobEnding lost = ending_in(job_in(
      ticks(20, [&](int second) { return second < 10 ? held : gpu_that_is(GpuState::lost); }),
      pid_seven));
  EXPECT_EQ(lost.outcome, JobEnding::Outcome::gpu_silent);
  EXPECT_EQ(mapped(lost.evidence, &MachineEvent::kind), std::vector{EventKind::gpu_lost});

  const Ticks all =
      ticks(600, [](int second) { return held_between(second, 0, 100, process(7, "ada")); });
  const JobEnding in_gap = ending_in(job_in(with_gap(all, 20, 500), pid_seven));
  EXPECT_EQ(in_gap.gone_at, 500);
  EXPECT_EQ(mapped(in_gap.evidence, &MachineEvent::kind), std::vector{EventKind::gap});
}

TEST(ChosenJob, AHangAtItsEndIsEvidence) {
  const Ticks all = ticks(420, [](int second) {
    const Gpu one = held_between(second, 0, 400, process(7, "ada"));
    return second > 100 && second <= 400
               ? with(one, {{GpuField::power, 110}, {GpuField::power_limit, 700}})
               : one;
  });
  const JobEnding ending = ending_in(job_in(all, pid_seven));
  ASSERT_EQ(mapped(ending.evidence, &MachineEvent::kind), std::vector{EventKind::hang});
  EXPECT_NEAR(ending.evidence[0].begin, 101, 1);
}

TEST(ChosenJob, OneReadingGivesNoEnergy) {
  const Ticks all =
      ticks(20, [](int second) { return held_between(second, 5, 5, process(7, "ada")); });
  EXPECT_EQ(job_in(all, pid_seven).measurement.job.energy, Reason::pending);
}

}  // namespace
}  // namespace gwatt::app::made_up

#include "pipeline/normalizer.hpp"

#include <gtest/gtest.h>

#include <memory>

#include "pipeline/sampler.hpp"
#include "support/made_up.hpp"
#include "support/refusal.hpp"

namespace gwatt::app::made_up {
namespace {

struct KeptTicks : Sink {
  void add(Tick one) override { all.push_back(std::move(one)); }
  [[nodiscard]] bool is_done() const override { return all.size() >= wanted; }

  Ticks all;
  std::size_t wanted = SIZE_MAX;
};

Ticks at_seconds(const Numbers& seconds, double watts = 100) {
  Ticks all;
  for (const double second : seconds)
    all.push_back(tick(second, {gpu({{GpuField::power, watts}})}));
  return all;
}

Ticks normalized(const Ticks& all, Normalizer::Options options = {}) {
  KeptTicks kept;
  play(all, kept, options);
  return kept.all;
}

Numbers stamps_of(const Ticks& all, double origin = epoch) {
  Numbers seconds;
  for (const Tick& one : all) seconds.push_back(one.time - origin);
  return seconds;
}

TEST(Normalizer, KeepsTheTimesOfAnOrderlyFile) {
  const Ticks all = normalized(at_seconds({0, 2, 4, 6}));
  EXPECT_EQ(stamps_of(all), (Numbers{0, 2, 4, 6}));
  EXPECT_EQ(all.back().usual_step, 2);
  EXPECT_FALSE(all.back().clock.went_back);
  EXPECT_EQ(all.back().clock.left_out, 0U);
}

TEST(Normalizer, AGapIsMoreThanFourUsualSteps) {
  EXPECT_FALSE(normalized(at_seconds({0, 1, 2, 6, 7})).at(3).follows_gap);
  const Ticks all = normalized(at_seconds({0, 1, 2, 6.5, 7.5}));
  EXPECT_TRUE(all.at(3).follows_gap);
  EXPECT_FALSE(all.at(4).follows_gap);
}

TEST(Normalizer, LeavesOutRepeats) {
  const Ticks all = normalized(at_seconds({0, 1, 2, 3, 4, 5, 1, 2, 3, 6, 7}));
  EXPECT_EQ(stamps_of(all), (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(all.back().clock.left_out, 3U);
  EXPECT_FALSE(all.back().clock.went_back);
}

TEST(Normalizer, LeavesOutAStrayFromThePastOrTheFuture) {
  for (const Numbers& seconds : {Numbers{0, 1, 2, -50, 3, 4, 5}, Numbers{0, 1, 2, 50, 3, 4, 5},
                                 Numbers{0, 1, 2, 3, 4, 5, -50}}) {
    const Ticks all = normalized(at_seconds(seconds));
    EXPECT_EQ(stamps_of(all), (Numbers{0, 1, 2, 3, 4, 5}));
    EXPECT_EQ(all.back().clock.left_out, 1U);
  }
}

TEST(Normalizer, TimeAndEventsGoOnWhereTheClockStepsBack) {
  Ticks after = at_seconds({0, 1, 2}, 200);
  after[1].snapshot.events = {{epoch + 0.5, 0, 48}};
  after[1].run_events = {CounterDeltas{epoch + 0.75, epoch + 0.25, {}}};
  const Ticks all = normalized(joined(at_seconds({0, 1, 2, 3}), after));
  EXPECT_EQ(stamps_of(all), (Numbers{0, 1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(all.back().clock.went_back);
  EXPECT_EQ(all.at(5).snapshot.events.at(0).time, epoch + 4.5);
  EXPECT_EQ(std::get<CounterDeltas>(all.at(5).run_events.at(0)).time, epoch + 4.75);
  EXPECT_EQ(std::get<CounterDeltas>(all.at(5).run_events.at(0)).since, epoch + 4.25);
}

TEST(Normalizer, SpreadsTicksOfOneSecondUpToTheNext) {
  EXPECT_EQ(stamps_of(normalized(at_seconds({0, 0, 0, 0, 1, 1, 2}))),
            (Numbers{0, 0.25, 0.5, 0.75, 1, 1.5, 2}));
}

TEST(Normalizer, DoesNotSpreadTicksIntoAGap) {
  EXPECT_EQ(stamps_of(normalized(at_seconds({0, 0, 1, 1, 600, 600, 601}))),
            (Numbers{0, 0.5, 1, 1.5, 600, 600.5, 601}));
}

TEST(Normalizer, CountsTicksWithoutTimesByTheInterval) {
  const Ticks timeless(3, Tick{.snapshot = {}});
  const Ticks counted = normalized(timeless);
  EXPECT_EQ(stamps_of(counted, 0), (Numbers{0, 1, 2}));
  EXPECT_FALSE(counted.back().clock.has_dates || counted.back().clock.has_seconds);
  const Ticks timed = normalized(timeless, {.interval = 0.25});
  EXPECT_EQ(stamps_of(timed, 0), (Numbers{0, 0.25, 0.5}));
  EXPECT_FALSE(timed.back().clock.has_dates);
  EXPECT_TRUE(timed.back().clock.has_seconds);
}

TEST(Normalizer, WhenPromptHandsOnEachTickAtOnce) {
  KeptTicks kept;
  Normalizer normalizer({.is_immediate = true}, kept);
  std::size_t count = 0;
  for (const Tick& one : at_seconds({0, 0, 1, -50, 2})) {
    normalizer.add(one);
    EXPECT_EQ(kept.all.size(), ++count);
  }
  EXPECT_EQ(stamps_of(kept.all), (Numbers{0, 0, 1, 1, 2}));
  EXPECT_FALSE(kept.all.back().clock.went_back);
}

TEST(Normalizer, WhenPromptTakesASecondTickFromThePastForAStepOfTheClock) {
  const Ticks all = normalized(at_seconds({0, 1, 2, -50, -49, -48}), {.is_immediate = true});
  EXPECT_EQ(stamps_of(all), (Numbers{0, 1, 2, 2, 4, 5}));
  EXPECT_TRUE(all.back().clock.went_back);
}

Tick tick_with_uuids(double second, const Words& uuids, const std::string& host = "a") {
  std::vector<Gpu> gpus;
  for (const std::string& uuid : uuids) gpus.push_back(gpu({{GpuField::uuid, uuid}}));
  Tick made = tick(second, gpus);
  made.snapshot.hostname = host;
  return made;
}

Numbers last_indices(const Ticks& all) {
  const Ticks stamped = normalized(all);
  Numbers indices;
  for (const Gpu& one : stamped.back().snapshot.gpus) indices.push_back(one.index());
  return indices;
}

TEST(Normalizer, AGpuKeepsItsFirstIndexAndANewOneTakesNobodys) {
  const Tick first = tick_with_uuids(0, {"GPU-a", "GPU-b", "GPU-c"});
  EXPECT_EQ(last_indices({first, tick_with_uuids(1, {"GPU-b", "GPU-c"})}), (Numbers{1, 2}));
  EXPECT_EQ(last_indices({first, tick_with_uuids(1, {"GPU-d", "GPU-a"})}), (Numbers{3, 0}));
}

TEST(Normalizer, AnotherHostsGpusAreNumberedAnewButARenamedHostsAreNot) {
  const Tick first = tick_with_uuids(0, {"GPU-a", "GPU-b"});
  EXPECT_EQ(last_indices({first, tick_with_uuids(1, {"GPU-x"}, "b")}), Numbers{0});
  EXPECT_EQ(last_indices({first, tick_with_uuids(1, {"GPU-b"}, "b")}), Numbers{1});
}

struct ListedOrigin : Origin {
  explicit ListedOrigin(Ticks listed) : all(std::move(listed)) {}

  [[nodiscard]] bool is_live() const override { return live; }

  std::optional<Tick> next(const Query& /*query*/) override {
    if (taken < all.size()) return all[taken++];
    if (fails) throw Error(Failure::failed, "the rest is damaged");
    return std::nullopt;
  }

  Ticks all;
  std::size_t taken = 0;
  bool live = false;
  bool fails = false;
};

// It lets that many readings be taken, without waiting.
struct CountedSchedule : Schedule {
  explicit CountedSchedule(int readings) : left(readings) {}
  bool wait(ReadingPlan& /*plan*/) override { return left-- > 0; }

  int left;
};

TEST(Sampler, GivesAllOfAFilesTicksWithoutAskingTheSchedule) {
  KeptTicks kept;
  CountedSchedule never(0);
  Sampler(std::make_unique<ListedOrigin>(at_seconds({0, 0, 1, 2})), {}).run(kept, never);
  EXPECT_EQ(stamps_of(kept.all), (Numbers{0, 0.5, 1, 2}));
}

TEST(Sampler, WithoutNormalizingGivesTicksAsTheyWereWritten) {
  KeptTicks kept;
  Sampler(std::make_unique<ListedOrigin>(at_seconds({5, 6, -50, 7})), {.normalizing = std::nullopt})
      .run(kept);
  ASSERT_EQ(kept.all.size(), 4U);
  EXPECT_EQ(number(kept.all[2].snapshot.time), epoch - 50);
}

TEST(Sampler, ThrowsAnOriginsFailureAfterItsGoodTicksAndOnlyOnce) {
  auto origin = std::make_unique<ListedOrigin>(at_seconds({0, 1, 2, 3}));
  origin->fails = true;
  Sampler sampler(std::move(origin), {});
  KeptTicks kept;
  EXPECT_TRUE(is_refused([&] { sampler.run(kept); }, Failure::failed, "damaged"));
  EXPECT_EQ(stamps_of(kept.all), (Numbers{0, 1, 2, 3}));
  EXPECT_FALSE(sampler.next());
}

TEST(Sampler, StopsReadingOnceTheSinkIsDone) {
  auto origin = std::make_unique<ListedOrigin>(steady(100, {}));
  origin->fails = true;
  KeptTicks kept;
  kept.wanted = 3;
  Sampler sampler(std::move(origin), {});
  sampler.run(kept);
  EXPECT_EQ(stamps_of(kept.all), (Numbers{0, 1, 2}));
  EXPECT_LT(dynamic_cast<ListedOrigin&>(sampler.origin()).taken, 10U);
}

TEST(Sampler, ReadsALiveOriginAsOftenAsTheScheduleSaysAndIgnoresItsClock) {
  auto origin = std::make_unique<ListedOrigin>(at_seconds({0, -50, -100, -150}));
  origin->live = true;
  KeptTicks kept;
  CountedSchedule thrice(3);
  Sampler(std::move(origin), {.plan = {.interval = std::chrono::seconds(7)}}).run(kept, thrice);
  ASSERT_EQ(kept.all.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(stamps_of(kept.all)));
  EXPECT_EQ(kept.all.back().usual_step, 7);
  EXPECT_TRUE(kept.all.back().reading_seconds);
}

TEST(LiveClock, AReadingFollowsAGapWhenItIsHalfAnIntervalAndThreeSecondsLate) {
  using std::chrono::seconds;
  LiveClock clock;
  const os::Instant first(seconds(1000));
  Ticks all(3, Tick{.snapshot = {}});
  clock.stamp(all[0], first, seconds(10));
  clock.stamp(all[1], first + seconds(18), seconds(10));
  clock.stamp(all[2], first + seconds(18 + 19), seconds(10));
  EXPECT_FALSE(all[0].follows_gap || all[1].follows_gap);
  EXPECT_TRUE(all[2].follows_gap);
  EXPECT_NEAR(all[2].time - all[0].time, 37, 1e-5);
}

}  // namespace
}  // namespace gwatt::app::made_up

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "lib/os/blocking_call_pool.hpp"
#include "lib/os/clock.hpp"

namespace gwatt {
namespace {

using namespace std::chrono_literals;

constexpr os::Instant first_tick(1000h);

TEST(Schedule, KeepsItsGridWhenATickRunsLong) {
  EXPECT_EQ(os::next_tick(first_tick, 100ms, first_tick + 30ms), first_tick + 100ms);
  EXPECT_EQ(os::next_tick(first_tick, 100ms, first_tick + 140ms), first_tick + 100ms);
}

TEST(Schedule, DropsTheTicksOfAPause) {
  EXPECT_EQ(os::next_tick(first_tick, 100ms, first_tick + 10s + 70ms), first_tick + 10s + 100ms);
}

TEST(BlockingCallPool, FinishDespiteOneThatNeverReturns) {
  std::promise<void> release;
  const auto finished = std::make_shared<std::atomic<int>>(0);
  os::BlockingCallPool errands;
  errands.post([released = release.get_future().share()] { released.wait(); });
  for (int i = 0; i < 100; ++i) errands.post([finished] { ++*finished; });
  errands.wait(os::Clock::now() + 1h);
  EXPECT_EQ(*finished, 100);
  release.set_value();
}

}  // namespace
}  // namespace gwatt

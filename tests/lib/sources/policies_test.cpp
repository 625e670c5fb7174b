#include <gtest/gtest.h>

#include "lib/sources/counters.hpp"
#include "lib/sources/nvml/crash_policy.hpp"
#include "lib/sources/nvml/gpu_cache.hpp"
#include "lib/sources/sleep_policy.hpp"

namespace gwatt {
namespace {

using namespace std::chrono_literals;

constexpr os::Instant start(1000h);

TEST(CounterUnwrapper, TellsAResetFromAWrap) {
  CounterUnwrapper odometer;
  EXPECT_EQ(odometer.total(65000.0, 65536, 1, start), 65000.0);
  EXPECT_EQ(odometer.total(64.0, 65536, 1, start + 6s), 65600.0);
  EXPECT_EQ(odometer.total(10.0, 65536, 1, start + 12s), 65600.0);  // A wrap would take 10 kW.
  EXPECT_TRUE(odometer.was_reset());
}

TEST(CrashPolicy, RestsOnlyARepeatOffenderAndEverLonger) {
  nvml::CrashPolicy policy;
  policy.record_crash(1, 5, start);
  EXPECT_TRUE(policy.disabled_readers(1, start).none());
  policy.record_crash(1, 5, start);
  EXPECT_EQ(policy.disabled_readers(1, start + 400ms).to_ullong(), 1U << 5U);
  EXPECT_TRUE(policy.disabled_readers(0, start + 400ms).none());
  EXPECT_TRUE(policy.disabled_readers(1, start + 600ms).none());
  policy.record_crash(1, 5, start + 600ms);
  EXPECT_TRUE(policy.disabled_readers(1, start + 1500ms).test(5));
}

TEST(SleepPolicy, LetsGoOfAnIdleGpuButNotOfABusyOne) {
  SleepPolicy policy;
  policy.record_awake(true, start);
  policy.record_awake(false, start + 9s);
  policy.record_awake(true, start + 11s);
  EXPECT_FALSE(policy.should_release(start + 11s));
  policy.record_awake(true, start + 21s);
  EXPECT_TRUE(policy.should_release(start + 27s));
  EXPECT_FALSE(policy.should_release(start + 40s));
}

TEST(SleepPolicy, SeldomRetriesOnAGpuThatStaysAwake) {
  SleepPolicy policy;
  for (const auto time : {0s, 10s, 30s, 90s}) policy.record_awake(true, start + time);
  EXPECT_FALSE(policy.should_release(start + 90s));
  policy.record_asleep();
  for (const auto time : {100s, 110s}) policy.record_awake(true, start + time);
  EXPECT_TRUE(policy.should_release(start + 110s));
}

TEST(GpuCache, WithdrawsAValuePastItsGreatestAge) {
  PacketWriter packet(nvml::ProbeMessageType::readings);
  packet.put(GpuField::temp).put(start + 1s).put(Value(61.0));
  PacketReader reader(packet.bytes());
  reader.take<nvml::ProbeMessageType>();
  nvml::GpuCache cache;
  cache.take_readings(reader);
  EXPECT_EQ(cache.at(start, GpuState::ok)[GpuField::temp], 61.0);
  EXPECT_EQ(cache.at(start, GpuState::ok)[GpuField::power], Reason::pending);
  EXPECT_EQ(cache.at(start + 2s, GpuState::ok)[GpuField::temp], Reason::stalled);
}

}  // namespace
}  // namespace gwatt

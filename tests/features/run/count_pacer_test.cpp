#include "features/run/count_pacer.hpp"

#include <gtest/gtest.h>

#include "features/run/run_counts.hpp"

namespace gwatt::app {
namespace {

TEST(CountPacer, SlowsWhileStepsGoOnAndIsQuickAgainAfterAPause) {
  const os::Instant start;
  CountPacer pacer;
  pacer.note_start(start);
  EXPECT_EQ(pacer.interval(start + 1s), 50ms);
  EXPECT_EQ(pacer.interval(start + 60s), 100ms);
  for (os::Duration time = 60s; time <= 90s; time += 3s) pacer.note_growth(start + time);
  EXPECT_EQ(pacer.interval(start + 91s), 200ms);
  pacer.note_growth(start + 120s);
  EXPECT_EQ(pacer.interval(start + 121s), 50ms);
  pacer.note_section();
  EXPECT_EQ(pacer.interval(start + 999s), 50ms);
}

JobCounters server_reading(double amount, bool was_busy, bool is_busy) {
  return {"",
          "",
          {},
          {{"tokens", amount, 1, "vllm", is_busy}},
          {{"queue", 2.0}},
          {{"tokens", "", amount, "vllm", was_busy, is_busy}}};
}

TEST(RunCounts, TwoServersAreOneThatIsBusyWhileEitherIs) {
  RunCounts counts;
  counts.add({server_reading(10, false, true), server_reading(5, false, true)});
  const auto readings = counts.add({server_reading(1, true, false), server_reading(2, true, true)});
  EXPECT_TRUE(readings.front().growth.front().is_busy);
  EXPECT_EQ(counts.gauges().front().value, Value(4.0));
  counts.add({});
  EXPECT_EQ(counts.totals().front().total, 18);
  EXPECT_EQ(counts.totals().front().is_busy, false);
}

}  // namespace
}  // namespace gwatt::app

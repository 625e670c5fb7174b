// These run under ThreadSanitizer too.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <sstream>
#include <thread>
#include <utility>

#include "gwatt/metrics.hpp"
#include "in_threads.hpp"

namespace {

std::vector<double> values_after(const std::string& text, const std::string& start) {
  std::vector<double> values;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(start)) values.push_back(std::stod(line.substr(line.rfind(' '))));
  }
  return values;
}

TEST(MetricsInThreads, EveryKindIsMadeAndUpdatedAtOnce) {
  in_threads(8, [](int thread) {
    for (int i = 0; i < 2000; ++i) {
      const std::string label = std::to_string(i % 700);
      gwatt::Counter("/race/count", "", {"i"}, {500}).get_cell(label).increase_by(1);
      gwatt::Sampler("/race/size", {1, 2}, "", {"i"}).get_cell(label).add(i % 4);
      gwatt::IntGauge("/race/level", "", {"i"}).get_cell(label).set(thread);
      gwatt::StringGauge("/race/stage", "").get_cell().set(label);
      if (i % 500 == 0) gwatt::prometheus_text();
    }
  });
  for (const char* const start : {"race_count_total", "race_size_count"}) {
    const std::vector<double> counts = values_after(gwatt::prometheus_text(), start);
    EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), 0.0), 16000);
  }
  EXPECT_EQ(values_after(gwatt::prometheus_text(), "race_count_total").size(), 501);
}

TEST(MetricsInThreads, ThreadsPastTheLanesAndThreadsThatEndLoseNothing) {
  const gwatt::CounterCell cell = gwatt::Counter("/crowd", "").get_cell();
  const gwatt::SamplerCell sampler = gwatt::Sampler("/crowd/size", {1}, "").get_cell();
  struct CountsAtItsEnd {
    gwatt::CounterCell cell;
    ~CountsAtItsEnd() { cell.increase_by(1); }
  };
  for (int round = 1; round <= 2; ++round) {
    std::latch all_running(300);
    in_threads(300, [&](int) {
      thread_local const CountsAtItsEnd last{cell};
      cell.increase_by(1);
      all_running.arrive_and_wait();
      for (int i = 0; i < 98; ++i) cell.increase_by(1);
      sampler.add(2);
    });
    EXPECT_EQ(cell.value(), round * 300 * 100);
    EXPECT_EQ(sampler.value().sum, round * 300 * 2);
  }
}

TEST(MetricsInThreads, AScrapeUnderLoadSeesWholeSamples) {
  const gwatt::SamplerCell cell = gwatt::Sampler("/busy", {1, 3}, "").get_cell();
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) cell.add(2 * (i % 3));
  });
  double before = 0;
  for (int changes = 0; changes < 50;) {
    const std::vector<double> line = values_after(gwatt::prometheus_text(), "busy_");
    ASSERT_EQ(line.size(), 5);  // Three buckets, the sum and the count.
    EXPECT_TRUE(line[0] <= line[1] && line[1] <= line[2] && line[2] == line[4]);
    EXPECT_EQ(line[3], 2 * (line[1] - line[0]) + 4 * (line[2] - line[1]));
    EXPECT_GE(line[4], before);
    changes += static_cast<int>(std::exchange(before, line[4]) != line[4]);
  }
}

TEST(MetricsInThreads, GrowingTheFileIsNoPointOfCancellation) {
  const gwatt::Counter counter{"/cancelled", "", {"i"}};
  in_threads(1, [&](int) {
    const int highest = 1000;
    for (int descriptor = 3; descriptor < highest; ++descriptor)
      close(descriptor);  // It must reopen.
    pthread_cancel(pthread_self());
    for (int i = 0; i < 10'000; ++i)
      counter.get_cell(std::to_string(i) + std::string(99, 'x')).increase_by(1);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  });
  EXPECT_EQ(values_after(gwatt::prometheus_text(), "cancelled_total").size(), 10'000);
}

TEST(MetricsInThreads, AForkFindsNoLockHeld) {
  const gwatt::Counter counter{"/forked", "", {"i"}};
  const gwatt::CounterCell cell = counter.get_cell("0");
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      cell.increase_by(1);
      std::ignore = cell.value();
    }
  });
  while (cell.value() == 0) std::this_thread::yield();
  for (int i = 0; i < 50; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      cell.increase_by(3);
      _exit(static_cast<int>(cell.value()));
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 3) << status;
  }
}

}  // namespace

// Monitors, windows and leases from many threads. `scripts/test --full` runs it under
// ThreadSanitizer.
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <latch>
#include <thread>

#include "gwatt/energy.hpp"
#include "gwatt/lease.hpp"
#include "in_threads.hpp"
#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace {

using namespace std::chrono_literals;

constexpr double usual_limit = 700;

template <class Condition>
[[nodiscard]] bool eventually(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

/// Zombies too.
std::vector<pid_t> children_named(std::string_view start) {
  std::vector<pid_t> children;
  for (const std::string& name : gwatt::os::list_directory("/proc")) {
    const auto pid = gwatt::text::parse_integer<unsigned>(name);
    const auto stat = pid ? gwatt::read_stat(*pid) : std::nullopt;
    if (stat && stat->parent == static_cast<unsigned>(getpid()) &&
        stat->short_name.starts_with(start)) {
      children.push_back(static_cast<pid_t>(stat->pid));
    }
  }
  return children;
}

void kill_and_await_another(std::string_view name) {
  const std::vector<pid_t> before = children_named(name);
  ASSERT_EQ(before.size(), 1);
  kill(before.front(), SIGKILL);
  EXPECT_TRUE(eventually([&] {
    const std::vector<pid_t> now = children_named(name);
    return now.size() == 1 && now != before;
  }));
}

double power_limit(gwatt::Monitor& monitor) {
  return monitor.snapshot().gpus.at(0).power_limit.value_or(0);
}

class InThreads : public testing::Test {
 protected:
  void SetUp() override {
    // The helpers then come back as children, as they do to a container's first process.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
    setenv("GWATT_RUNTIME_DIR", directory.c_str(), 1);
    setenv("GWATT_DEMO", "1", 1);
    setenv("GWATT_SIM", "gpus=2,load=80,costs=off", 1);
    setenv("GWATT_SHARE_METRICS", "0", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
  }

  void TearDown() override {
    EXPECT_TRUE(eventually([&] { return children_named("gwatt-").size() == kept_helpers; }));
    std::filesystem::remove_all(directory);
  }

  std::string directory = testing::TempDir() + "gwatt-XXXXXX";
  static inline std::size_t kept_helpers = 0;
};

TEST_F(InThreads, MonitorsAreSharedAndOutliveTheirProbe) {
  gwatt::Monitor shared("1");
  std::latch all_reading(5);
  std::atomic<bool> is_replaced = false;
  in_threads(5, [&](int thread) {
    EXPECT_EQ(gwatt::snapshot().gpus.size(), 2);
    shared.snapshot();
    all_reading.arrive_and_wait();
    if (thread == 0) {
      EXPECT_TRUE(eventually([] { return children_named("gwatt-probe").size() == 1; }));
      kill_and_await_another("gwatt-probe");
      is_replaced = true;
    }
    while (!is_replaced) EXPECT_EQ(shared.snapshot().gpus.at(0).gpu, 1);
    EXPECT_TRUE(eventually([&] { return power_limit(shared) == usual_limit; }));
  });
}

TEST_F(InThreads, AWindowHasOneResultWhoeverEndsIt) {
  auto meter = std::make_unique<gwatt::Meter>();
  gwatt::Window shared = meter->measure("shared");
  std::latch all_measuring(4);
  std::array<std::string, 4> results;
  in_threads(4, [&](int thread) {
    gwatt::Window own = meter->measure("own");
    for (int round = 0; round < 50; ++round) {
      meter->measure("short").close();
      EXPECT_EQ(shared.read().gpus.size(), 2);
    }
    all_measuring.arrive_and_wait();
    if (thread == 0) meter.reset();
    std::this_thread::sleep_for(300ms);
    results.at(static_cast<std::size_t>(thread)) = shared.end().json;
    EXPECT_GE(own.end().duration, 0.3);
  });
  for (const std::string& result : results) EXPECT_EQ(result, shared.read().json);
}

TEST_F(InThreads, ALeaseChangesWholeAndOutlivesItsGuard) {
  gwatt::Monitor monitor("0");
  gwatt::Lease lease({.gpu_clock = 900, .power_limit = 300}, "0");
  in_threads(4, [&](int thread) {
    if (thread == 0) kill_and_await_another("gwatt-guard");
    for (int round = 0; round < 2; ++round) {
      const double watts = 300 + 100 * thread;
      lease.set({.gpu_clock = 3 * watts, .power_limit = watts});
      const gwatt::Settings held = lease.held();
      EXPECT_EQ(held.gpu_clock, 3 * held.power_limit);
      EXPECT_EQ(lease.notices().find("ended early"), std::string::npos);
    }
  });
  EXPECT_EQ(power_limit(monitor), lease.held().power_limit);
  in_threads(4, [&](int) { lease.release(); });
  EXPECT_EQ(power_limit(monitor), usual_limit);
}

TEST_F(InThreads, OneOfSeveralRivalsGetsTheGpu) {
  std::atomic<int> holders = 0;
  std::latch all_tried(4);
  in_threads(4, [&](int) {
    std::optional<gwatt::Lease> lease;
    try {
      lease.emplace(gwatt::Settings{.power_limit = 300}, "0");
      ++holders;
    } catch (const gwatt::Error& error) {
      EXPECT_EQ(error.failure(), GWATT_ABSENT) << error.what();
    }
    gwatt_text* const clocks = gwatt_clocks_json(nullptr, nullptr);
    EXPECT_NE(clocks, nullptr);
    gwatt_text_free(clocks);
    all_tried.arrive_and_wait();
  });
  EXPECT_EQ(holders, 1);
  EXPECT_EQ(gwatt::snapshot().gpus.at(0).power_limit, usual_limit);
}

// The library's threads start helpers at any time, and so must not read the environment.
TEST_F(InThreads, NewHelpersGetTheEnvironmentOfTheFirst) {
  gwatt::Lease lease({.power_limit = 300}, "0");
  gwatt::Monitor monitor("0");
  EXPECT_EQ(power_limit(monitor), 300);
  setenv("GWATT_SIM", "nonsense", 1);
  kill_and_await_another("gwatt-guard");
  for (const pid_t probe : children_named("gwatt-probe")) kill(probe, SIGKILL);
  EXPECT_EQ(lease.held().power_limit, 300) << lease.notices();
  lease.release();
  EXPECT_TRUE(eventually([&] { return power_limit(monitor) == usual_limit; }));
}

TEST_F(InThreads, AForkDuringTheFirstMeasurementCanMeasure) {
  const std::string calls = directory + "/calls";
  const std::string hang = directory + "/hang";
  std::filesystem::create_directory(hang);
  const std::string machine = "gpus=1,hang=all,in=nvmlInit_v2,calls=" + calls + ",while=" + hang;
  setenv("GWATT_SIM", machine.c_str(), 1);
  const std::jthread first([] { gwatt::measure().close(); });
  kept_helpers = 1;
  ASSERT_TRUE(eventually([&] { return !gwatt::os::read_file(calls).text_or("").empty(); }));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(static_cast<int>(gwatt::measure().end().gpus.size()));
  }
  std::filesystem::remove(hang);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 1) << status;
  EXPECT_TRUE(eventually([] { return waitpid(-1, nullptr, WNOHANG) > 0; }));  // The child's probe.
}

}  // namespace

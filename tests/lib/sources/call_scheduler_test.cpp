#include <gtest/gtest.h>

#include <future>

#include "lib/sources/nvml/probe/scheduler.hpp"

namespace gwatt::nvml {
namespace {

using Task = CallScheduler::Task;

struct ThreeGpus : testing::Test {
  ThreeGpus() {
    request.gpus = 0b111;
    request.max_delay = std::chrono::hours(1);  // Every call counts as brief.
    scheduler.set_gpu_count(3);
    scheduler.submit(request);
  }

  Task next_after(Task done, bool has_slow_call_left) {
    done.has_slow_call_left = has_slow_call_left;
    return scheduler.next_task(done);
  }

  ProbeRequest request;
  CallScheduler scheduler;
};

TEST_F(ThreeGpus, AllQuickCallsComeBeforeTheFirstSlowOne) {
  Task task = scheduler.next_task({});
  std::string order;
  for (int step = 0; step < 5; ++step) {
    order += (task.request ? "q" : "s") + std::to_string(task.gpu);
    task = next_after(task, task.request.has_value());
  }
  EXPECT_EQ(order, "q0q1q2s0s1");
}

TEST_F(ThreeGpus, AHungGpuGetsNoSecondCallAndTheOthersGoOn) {
  EXPECT_EQ(scheduler.next_task({}).gpu, 0);  // This task never ends.
  Task task = scheduler.next_task({});
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(task.gpu, 1);
    task = next_after(task, false);
    EXPECT_EQ(task.gpu, 2);
    EXPECT_FALSE(scheduler.wake_for_waiting_tasks());
    scheduler.submit(request);
    task = next_after(task, false);
  }
}

TEST_F(ThreeGpus, ASleepingThreadTakesOverFromOneThatHangsAfterBriefCalls) {
  const Task last = next_after(next_after(scheduler.next_task({}), false), false);
  auto first = std::async(std::launch::async, [&] { return next_after(last, false).gpu; });
  auto second = std::async(std::launch::async, [&] { return scheduler.next_task({}).gpu; });
  request.gpus = 0b011;
  scheduler.submit(request);
  // Neither thread comes back for another task.
  while (scheduler.wake_for_waiting_tasks()) std::this_thread::yield();
  EXPECT_EQ(first.get() + second.get(), 0 + 1);
}

}  // namespace
}  // namespace gwatt::nvml

#include "gwatt/snapshot.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace {

void simulate(const char* machine) {
  setenv("GWATT_DEMO", "1", 1);
  setenv("GWATT_SIM", machine, 1);
}

TEST(PublicSnapshot, HasEachFieldOrItsReason) {
  simulate("h100");
  const gwatt::Snapshot snapshot = gwatt::snapshot();
  ASSERT_EQ(snapshot.gpus.size(), 8);
  EXPECT_TRUE(snapshot.simulated);
  EXPECT_GT(snapshot.host.ram_total.value_or(0), 0);
  EXPECT_TRUE(snapshot.host.swap_total);
  EXPECT_EQ(snapshot.host.cores.at(0).state, "on");
  EXPECT_TRUE(snapshot.host.engines.empty());
  const gwatt::Gpu& gpu = snapshot.gpus[5];
  EXPECT_EQ(gpu.gpu, 5);
  EXPECT_EQ(gpu.name, "NVIDIA H100 80GB HBM3");
  EXPECT_EQ(gpu.mem_total, 81559);
  EXPECT_EQ(gpu.throttle.value_or(std::vector<std::string>{"?"}).size(), 0);
  EXPECT_FALSE(gpu.fan_speed);
  EXPECT_EQ(gpu.fan_speed.missing, "unsupported");
  const auto processes = gpu.processes.value_or(std::vector<gwatt::Process>());
  ASSERT_EQ(processes.size(), 1);
  EXPECT_EQ(processes[0].user, "student");
  EXPECT_EQ(processes[0].namespace_.missing, "unsupported");
}

TEST(PublicSnapshot, ALostGpuHasNoReadings) {
  simulate("lost=1");
  gwatt::Monitor monitor("1");
  const gwatt::Gpu gpu = monitor.snapshot().gpus.at(0);
  EXPECT_EQ(gpu.state, "lost");
  EXPECT_EQ(gpu.power.missing, "lost");
  EXPECT_EQ(gpu.processes.missing, "lost");
}

TEST(PublicSnapshot, AnAbsentGpuIsAnError) {
  simulate("h100");
  try {
    gwatt::snapshot("8");
    FAIL();
  } catch (const gwatt::Error& error) {
    EXPECT_EQ(error.failure(), GWATT_ABSENT);
  }
}

}  // namespace

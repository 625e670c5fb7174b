#include "gwatt/energy.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "gwatt/lease.hpp"

namespace {

using namespace std::chrono_literals;

void simulate(const char* machine) {
  setenv("GWATT_DEMO", "1", 1);
  setenv("GWATT_SIM", machine, 1);
  setenv("GWATT_SHARE_METRICS", "0", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
}

TEST(PublicEnergy, WindowsOverlapAndOutliveTheirMeter) {
  simulate("gpus=2,load=80");
  const double watts = gwatt::snapshot().gpus.at(0).power.value_or(0);
  gwatt::Window first = gwatt::Meter("1").measure("first");
  gwatt::Window second = gwatt::Meter("0,1").measure();
  const gwatt::Section section("both");
  std::this_thread::sleep_for(1s);
  first.close();
  const gwatt::Measurement both = second.end();
  const gwatt::Measurement one = first.read();

  EXPECT_NEAR(one.energy.value_or(0) / one.duration, watts, 0.01 * watts);
  EXPECT_NEAR(both.energy.value_or(0) / both.duration, 2 * watts, 0.02 * watts);
  EXPECT_GT(one.energy_error.value_or(0), 0.05 * one.energy.value_or(0));
  ASSERT_EQ(one.gpus.size(), 1);
  EXPECT_EQ(one.gpus[0].gpu, 1);
  EXPECT_EQ(one.gpus[0].energy_method, "counter");
  EXPECT_EQ(one.gpus[0].power_scope, "gpu");
  EXPECT_TRUE(one.simulated && one.flags.empty() && one.host.empty());
  EXPECT_EQ(one.cpu_energy.missing, "unsupported");
  EXPECT_EQ(one.power_mode.missing, "unsupported");
  EXPECT_EQ(second.end().json, both.json);
}

TEST(PublicEnergy, ThreadsShareAMeter) {
  simulate("gpus=1,load=80");
  const gwatt::Meter meter;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 2000; ++round) meter.measure().close();
      const gwatt::Measurement last = meter.measure().end();
      EXPECT_EQ(last.flags, std::vector<std::string>{"too_short"});
    });
  }
}

TEST(PublicLease, HoldsUntilItGoesOutOfScope) {
  simulate("gpus=1,load=80");
  std::string directory = testing::TempDir() + "gwatt-XXXXXX";
  setenv("GWATT_RUNTIME_DIR", mkdtemp(directory.data()), 1);
  const auto power_limit = [] { return gwatt::snapshot().gpus.at(0).power_limit.value_or(0); };
  {
    gwatt::Lease lease = gwatt::lock({.power_limit = 300.4});
    EXPECT_EQ(power_limit(), 300);
    EXPECT_NE(lease.notices().find("nearest"), std::string::npos);
    EXPECT_THROW(lease.set({.power_limit = 9000}), gwatt::Error);
    lease.set({.gpu_clock = 900, .power_limit = 400});
    EXPECT_EQ(lease.held().gpu_clock, 900);
    EXPECT_EQ(power_limit(), 400);
  }
  EXPECT_EQ(power_limit(), 700);
  std::filesystem::remove_all(directory);
}

TEST(PublicEnergy, FailuresThrow) {
  simulate("gpus=1");
  EXPECT_THROW(gwatt::Meter("5"), gwatt::Error);
  EXPECT_THROW(gwatt::Section(std::string(201, 'x')), gwatt::Error);
}

}  // namespace

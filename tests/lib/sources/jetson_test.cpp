#include <gtest/gtest.h>

#include "lib/model/jetson_engines.hpp"
#include "lib/sources/jetson/power_modes.hpp"

namespace gwatt::jetson {
namespace {

TEST(JetsonEngines, HaveOneNameInLogsAndOnBoards) {
  EXPECT_EQ(engine_name("NVDLA1_FREQ"), "dla1");
  EXPECT_EQ(engine_name("nvdla1"), "dla1");
  EXPECT_EQ(engine_name("PVA"), "pva0");
  EXPECT_EQ(engine_name("NVJPG0"), "nvjpg");
  EXPECT_EQ(engine_name("NVJPG1"), "nvjpg1");
  for (const char* const other : {"", "0", "_FREQ", "serial", "GR3D_FREQ", "vic12"})
    EXPECT_EQ(engine_name(other), std::nullopt) << other;
}

TEST(PowerModes, TakeTheFastestClusterAndOnlyTheirOwnLines) {
  const std::vector<PowerMode> modes = parse_power_modes(
      "< POWER_MODEL ID=2 NAME=MODE_30W >\r\n"
      "CPU_A78_0 MIN_FREQ 729600\r\n"
      "CPU_A78_0 MAX_FREQ 1420800\r\n"
      "CPU_A78_1 MAX_FREQ 1728000\r\n"
      "# GPU MAX_FREQ 306000000\r\n"
      "< POWER_MODEL ID=x NAME=damaged >\n"
      "GPU MAX_FREQ 408000000\n"
      "< PM_CONFIG DEFAULT=2 >\n");
  ASSERT_EQ(modes.size(), 1);
  EXPECT_EQ(modes[0].id, 2);
  EXPECT_EQ(modes[0].name, "MODE_30W");
  EXPECT_EQ(modes[0].cpu_clock_cap, 1728.0);
  EXPECT_EQ(modes[0].gpu_clock_cap, Reason::unsupported);
  EXPECT_EQ(modes[0].cpu_count, Reason::unsupported);
}

TEST(PowerModes, HaveNoCapWhereTheFileLiftsIt) {
  const std::vector<PowerMode> modes = parse_power_modes(
      "< POWER_MODEL ID=0 NAME=MAXN >\n"
      "CPU_A57 MAX_FREQ 1200000\n"
      "CPU_DENVER MAX_FREQ -1\n"
      "GPU MAX_FREQ 9223372036854775807\n"
      "EMC MAX_FREQ 0\n");
  ASSERT_EQ(modes.size(), 1);
  EXPECT_EQ(modes[0].cpu_clock_cap, Reason::unsupported);
  EXPECT_EQ(modes[0].gpu_clock_cap, Reason::unsupported);
  EXPECT_EQ(modes[0].mem_clock_cap, Reason::unsupported);
}

}  // namespace
}  // namespace gwatt::jetson

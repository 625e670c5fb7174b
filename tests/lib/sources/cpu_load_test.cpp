#include "lib/sources/host/cpu_load.hpp"

#include <gtest/gtest.h>

namespace gwatt {
namespace {

TEST(CpuLoad, KeepsItsFigureUntilEnoughTicksHavePassed) {
  CpuLoad load;
  EXPECT_EQ(load.update("cpu0 100 0 0 100", 1), Reason::pending);
  EXPECT_EQ(load.update("cpu0 110 0 0 130", 1), 25.0);
  EXPECT_EQ(load.update("cpu0 113 0 0 130", 1), 25.0);
  EXPECT_EQ(load.update("cpu0 113 0 0 131", 1), 75.0);
}

TEST(CpuLoad, HasNoFigureAcrossAResetOrForADamagedLine) {
  CpuLoad load;
  load.update("cpu0 100 0 0 100", 1);
  EXPECT_EQ(load.update("cpu0 5 0 0 200", 1), Reason::pending);
  EXPECT_EQ(load.update("cpu0 5 0 x 200", 1), Reason::error);
  EXPECT_EQ(load.update("cpu0 5", 1), Reason::error);
}

}  // namespace
}  // namespace gwatt

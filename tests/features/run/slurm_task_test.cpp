#include "features/run/slurm_task.hpp"

#include <gtest/gtest.h>

namespace gwatt::app {
namespace {

TEST(SlurmTask, GivesEachTaskItsOwnFile) {
  const SlurmTask task{"48", "n1", 2, 4};
  EXPECT_EQ(task.file_name("%j-%t-%h-100%%.json"), "48-2-n1-100%.json");
  EXPECT_EQ(task.file_name("out.d/run.jsonl.gz"), "out.d/run.2.jsonl.gz");
  EXPECT_EQ(task.file_name(".hidden"), ".hidden.2");
  EXPECT_EQ(task.file_name("/dev/stderr"), "/dev/stderr");
}

TEST(SlurmTask, SharesItsGpusWithTheTasksThatCanUseThem) {
  const SlurmTask task{"48", "n1", 0, 8, 4, 2};
  EXPECT_EQ(task.sharers("0,1"), 4);
  EXPECT_EQ(task.sharers(""), 4);
  EXPECT_EQ(task.sharers("1"), 2);
  EXPECT_EQ(SlurmTask().sharers("0"), 1);
}

TEST(SlurmTask, LeavesOtherNamesAlone) {
  EXPECT_EQ((SlurmTask{"", "n1"}.file_name("50%load-%j.json%")), "50%load-%j.json%");
}

}  // namespace
}  // namespace gwatt::app

#include "pipeline/allocations/slurm_config.hpp"

#include <gtest/gtest.h>

namespace gwatt::app {
namespace {

using Names = std::vector<std::string>;

// The expected lists are those of `scontrol show hostnames`.
TEST(SlurmList, ExpandsRanges) {
  EXPECT_EQ(expand_slurm_list("n[08-10,7],gpu1"), (Names{"n08", "n09", "n10", "n7", "gpu1"}));
  EXPECT_EQ(expand_slurm_list("r[1-2]n[1-2]"), (Names{"r1n1", "r1n2", "r2n1", "r2n2"}));
  EXPECT_EQ(expand_slurm_list(""), Names{});
}

TEST(SlurmList, StopsAtItsLimit) {
  EXPECT_EQ(expand_slurm_list("n[0-4294967295][0-4294967295]").size(), 65536);
}

}  // namespace
}  // namespace gwatt::app

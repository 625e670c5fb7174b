// The conditions under "What is free" in docs/reference/pick.md.
#include "features/pick/free_gpus.hpp"

#include <gtest/gtest.h>

#include "support/made_up.hpp"

namespace gwatt::app::made_up {
namespace {

using G = GpuField;
using Fit = GpuCandidate::Fit;

Gpu unused(Entries<GpuField> changes = {}) {
  const Gpu card =
      gpu({{G::vendor, "nvidia"}, {G::gpu_util, 0}, {G::mem_used, 0}, {G::mem_total, 80'000}});
  return hosting(with(card, changes), {});
}

GpuRequest needing(std::optional<double> free_mib) { return {1, free_mib, {}}; }

Fit fit_of(const Gpu& card, std::optional<double> free_mib = std::nullopt) {
  return candidates_of(card, needing(free_mib)).at(0).fit;
}

TEST(FreeGpus, UtilisationMayBeTenPercent) {
  EXPECT_EQ(fit_of(unused({{G::gpu_util, 10}})), Fit::free);
  EXPECT_EQ(fit_of(unused({{G::gpu_util, 11}})), Fit::not_now);
}

TEST(FreeGpus, UnlistedMemoryMayBeAGibibyteOrATenthIfThatIsLess) {
  EXPECT_EQ(fit_of(unused({{G::mem_used, 1024}})), Fit::free);
  EXPECT_EQ(fit_of(unused({{G::mem_used, 1025}})), Fit::not_now);
  EXPECT_EQ(fit_of(unused({{G::mem_used, 400}, {G::mem_total, 4000}})), Fit::free);
  EXPECT_EQ(fit_of(unused({{G::mem_used, 401}, {G::mem_total, 4000}})), Fit::not_now);
}

TEST(FreeGpus, AComputeProcessCountsAndADisplayServerDoesNot) {
  EXPECT_EQ(fit_of(hosting(unused(), {process(7, "ada")})), Fit::not_now);
  const Process display =
      process(3, "root", {{ProcessField::type, "graphics"}, {ProcessField::mem_used, 3000}});
  EXPECT_EQ(fit_of(hosting(unused({{G::mem_used, 3000}}), {display})), Fit::free);
}

TEST(FreeGpus, AFailingGpuIsNeverTakenAndOneWithAWarningLast) {
  EXPECT_EQ(fit_of(unused({{G::health, "fail"}})), Fit::not_now);
  EXPECT_EQ(fit_of(unused({{G::health, "fail"}}), 1), Fit::not_now);
  EXPECT_EQ(fit_of(unused({{G::compute_mode, "prohibited"}})), Fit::never);
  const Snapshot two = tick(0, {unused({{G::health, "warn"}}), unused()}).snapshot;
  EXPECT_EQ(mapped(ranked(candidates_in(two, {})), &GpuCandidate::gpu), (std::vector{1, 0}));
}

TEST(FreeGpus, AnExclusiveGpuIsNotSharedExceptThroughMps) {
  const Gpu exclusive = unused({{G::compute_mode, "exclusive_process"}});
  EXPECT_EQ(fit_of(exclusive, 1), Fit::free);
  EXPECT_EQ(fit_of(hosting(exclusive, {process(7, "ada")}), 1), Fit::not_now);
  EXPECT_EQ(fit_of(hosting(exclusive, {process(7, "ada", {{ProcessField::type, "mps"}})}), 1),
            Fit::shared);
}

TEST(FreeGpus, ASleepingGpuIsFreeAndOneWhoseReadingsFailIsNot) {
  EXPECT_EQ(fit_of(gpu_that_is(GpuState::asleep)), Fit::free);
  Gpu unlisted = unused();
  unlisted.processes.missing = Reason::no_permission;
  for (const Gpu& card :
       {gpu_that_is(GpuState::lost), gpu_that_is(GpuState::stalled), unlisted,
        unused({{G::mem_used, Reason::error}}), unused({{G::gpu_util, Reason::stalled}})}) {
    EXPECT_EQ(fit_of(card), Fit::not_now);
  }
}

TEST(FreeGpus, AGpuInUseWillDoIfItHasTheMemoryThatIsAskedFor) {
  const Gpu used = hosting(unused({{G::mem_used, 30'000}}), {process(7, "ada")});
  EXPECT_EQ(fit_of(used, 50'000), Fit::shared);
  EXPECT_EQ(fit_of(used, 50'001), Fit::not_now);
  EXPECT_EQ(fit_of(used, 80'001), Fit::never);
}

TEST(FreeGpus, FreeOnesComeFirstByIndexAndThenTheLeastUsed) {
  const Tick machine =
      tick(0, {unused({{G::gpu_util, 90}, {G::mem_used, 8000}}),    // 50 % used.
               unused({{G::gpu_util, 20}, {G::mem_used, 48'000}}),  // 40 % used.
               unused({{G::gpu_util, 5}}), unused({{G::vendor, "amd"}}), unused()});
  EXPECT_EQ(visible_devices(ranked(candidates_in(machine.snapshot, needing(1000)))), "2,4,1,0");
  EXPECT_EQ(visible_devices(ranked(candidates_in(machine.snapshot, needing({})))), "2,4");
}

TEST(FreeGpus, AreNamedByUuidOnlyIfAllHaveOne) {
  const auto named = [](const Gpu& second) {
    return visible_devices(
        candidates_in(tick(0, {unused({{G::uuid, "GPU-a"}}), second}).snapshot, needing({})));
  };
  EXPECT_EQ(named(unused({{G::uuid, "GPU-b"}})), "GPU-a,GPU-b");
  EXPECT_EQ(named(unused()), "0,1");
}

}  // namespace
}  // namespace gwatt::app::made_up

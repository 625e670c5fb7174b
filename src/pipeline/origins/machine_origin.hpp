// The origin that reads this machine, or the simulator's.
#pragma once

#include "lib/monitor/monitor.hpp"
#include "pipeline/allocations/allocation_reader.hpp"
#include "pipeline/origins/origin.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

class MachineOrigin : public Origin {
 public:
  MachineOrigin(const SourceOptions& options, Warn warn);

  [[nodiscard]] bool is_live() const override { return true; }
  void warm_up(const Query& query) override;
  std::optional<Tick> next(const Query& query) override { return Tick{sample(query)}; }
  [[nodiscard]] std::string why_no_gpu(const Snapshot& empty) const override;

  Snapshot sample(const Query& query);

  /// See Monitor::usable_gpus. This also returns nothing if CUDA_VISIBLE_DEVICES is not set.
  std::optional<std::vector<int>> usable_gpus();

 private:
  [[nodiscard]] Query for_chosen_gpus(Query query) const;

  MonitorSettings settings_;
  std::optional<GpuSelection> selection_;
  Monitor monitor_;
  AllocationReader allocations_{SystemRoot(settings_.sysroot)};
  std::optional<std::vector<int>> chosen_gpus_;
};

}  // namespace gwatt::app

// The source for NVIDIA GPUs, which calls NVML in a separate process, the probe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/sources/nvml/probe_client.hpp"
#include "lib/sources/pci.hpp"
#include "lib/sources/sleep_policy.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

struct NvmlSetup {
  std::string probe_program;
  std::string library;  ///< An empty path means the system's library.
  /// The root whose /sys describes these GPUs. It is absent if none does, as for the simulator.
  std::optional<SystemRoot> root;
};

class NvmlSource : public Source {
 public:
  explicit NvmlSource(NvmlSetup setup);

  /// Throws Error if a library that the user named cannot be loaded.
  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  [[nodiscard]] std::string address_of(std::size_t gpu) const;
  Gpu gpu_at(std::size_t gpu, os::Instant time, GpuState state);
  void explain_failure(Snapshot& snapshot) const;
  [[nodiscard]] std::size_t listed_gpus() const;
  void sample_awake(const Query& query, const std::vector<std::string>& sleeping,
                    Snapshot& snapshot);
  void sample_unread(const Query& query, bool asleep, Snapshot& snapshot);

  NvmlSetup setup_;
  SystemRoot root_;
  std::vector<PciDevice> cards_;
  std::map<std::string, std::string> names_by_ids_;
  bool cards_sleep_;  ///< True if all cards suspend when no process has them open.
  SleepPolicy sleep_policy_;
  nvml::ProbeClient probe_;
};

}  // namespace gwatt

// Lists the processes of AMD and Intel GPUs, from their open files and from KFD, which is AMD's
// compute driver. ROCm programs bypass the DRM scheduler, and appear in KFD instead.
#pragma once

#include <map>
#include <span>
#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/sources/drm/client_finder.hpp"

namespace gwatt::drm {

/// Maps each engine to its busy share, from 0 to 1.
using EngineShares = std::map<std::string, double, std::less<>>;

class ProcessLister {
 public:
  explicit ProcessLister(const SystemRoot& root) : root_(root), finder_(root) {}

  void discover();

  /// Sets the processes of the GPUs that are awake, and `gpu_util` where it has no other source.
  void list(std::span<Gpu> gpus, const std::set<std::string>& skipped_nodes);

 private:
  struct ClientHistory {
    os::Instant at;
    std::map<std::string, EngineUse, std::less<>> engines;
    std::optional<EngineShares> shares;
  };

  struct DrmProcessUsage {
    double device_bytes = 0, host_bytes = 0;
    bool reports_memory = false;
    bool reports_time = false;
    bool has_rate = false;
    bool in_kfd = false;
    EngineShares shares;
  };

  using ClientKey = std::pair<std::string, std::uint64_t>;
  /// The keys are the PCI address and the PID.
  using DrmProcessUsages = std::map<std::string, std::map<unsigned, DrmProcessUsage>>;

  [[nodiscard]] ClientHistory advance(const DrmClient& client, os::Instant now) const;
  DrmProcessUsages gather(const std::set<std::string>& skipped_nodes);
  [[nodiscard]] Process describe(unsigned id, const DrmProcessUsage& usage, const Gpu& gpu) const;

  SystemRoot root_;
  ClientFinder finder_;
  std::map<std::string, std::string> kfd_addresses_;
  std::map<ClientKey, ClientHistory> histories_;
  std::set<std::string> with_one_video_queue_;  ///< These are PCI addresses.
  bool in_container_ = false;
};

}  // namespace gwatt::drm

#pragma once

#include <map>
#include <span>
#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/sources/drm/client_finder.hpp"

namespace gwatt::drm {

/// The processes of AMD and Intel GPUs, from their open files and from KFD.
class ProcessLister {
 public:
  explicit ProcessLister(const SystemRoot& root) : root_(root), finder_(root) {}

  void discover();

  /// Sets the processes of the GPUs that are awake, and `gpu_util` where it has no other source.
  void list(std::span<Gpu> gpus, const std::set<std::string>& resting_nodes);

 private:
  /// Busy shares from 0 to 1, by engine.
  using Shares = std::map<std::string, double, std::less<>>;

  struct History {
    os::Instant at;
    std::map<std::string, EngineUse, std::less<>> engines;
    std::optional<Shares> shares;
  };

  struct Usage {
    double device_bytes = 0, host_bytes = 0;
    bool tells_memory = false;
    bool tells_time = false;
    bool has_rate = false;
    bool in_kfd = false;
    Shares shares;
  };

  using ClientKey = std::pair<std::string, std::uint64_t>;
  using Usages = std::map<std::string, std::map<unsigned, Usage>>;  ///< By PCI address and PID.

  [[nodiscard]] History advance(const Client& client, os::Instant now) const;
  Usages gather(const std::set<std::string>& resting_nodes);
  static Process describe(unsigned id, const Usage& usage, bool shared_memory);

  SystemRoot root_;
  ClientFinder finder_;
  std::map<std::string, std::string> kfd_addresses_;
  std::map<ClientKey, History> histories_;
  bool in_container_ = false;
};

}  // namespace gwatt::drm

// Stores the simulated GPUs' clock locks, power limits and real work, for all processes to share.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "history.hpp"
#include "lib/os/file.hpp"

namespace gwatt::sim {

/// Keeps controls in a mapped file, so that they hold for every process, as a driver's do.
class ControlStore {
 public:
  /// If the file cannot be opened, the controls last only as long as this process.
  explicit ControlStore(std::string_view machine);

  [[nodiscard]] History read(unsigned gpu) const;
  void change(unsigned gpu, const std::function<void(History&)>& edit);

 private:
  /// A writer fills the spare copy and then points to it, so its death leaves nothing half written.
  struct ControlSlot {
    std::atomic<std::uint32_t> generation;
    std::array<History, 2> copies;
  };
  using ControlSlots = std::array<ControlSlot, max_gpus>;

  os::Descriptor file_;
  ControlSlots private_entries_{};
  ControlSlots* entries_ = &private_entries_;
  std::mutex writing_;
};

}  // namespace gwatt::sim

// Whose a GPU's power is at one moment: the one idle rule and the one split. Every command and the
// library divide joules by these. docs/attribution.md explains them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

/// Adds the fields that the functions below read.
void add_split_fields(Query& query);

/// Whether the GPU runs neither kernels nor video work. Absent where it does not tell.
std::optional<bool> is_idle(const Gpu& gpu);

/// Whether a process gives its GPU no work. Absent where a busy GPU does not tell who keeps it so.
std::optional<bool> is_idle(const Gpu& gpu, const Process& process);

/// Whether a process keeps the GPU for its work. A display server does not, nor the MPS server.
bool holds_gpu(const Process& process);

/// Whether the process holds the GPU or gives it work.
bool uses_gpu(const Process& process);

/// Whether more memory than a desktop takes is held by processes that are not listed.
bool has_unlisted_holder(const Gpu& gpu);

/// One GPU's power, divided among its listed processes. A working GPU's goes by their utilisation,
/// and an idle GPU's evenly to those that hold it. Processes are named by their position in the
/// GPU's list.
class Split {
 public:
  explicit Split(const Gpu& gpu);

  [[nodiscard]] bool is_idle() const { return is_idle_; }

  /// From 0 to 1. Absent where the driver does not tell who is busy.
  [[nodiscard]] const Value& share_of(std::size_t process) const { return shares_.at(process); }

  /// The share of several together. It is known for all of a GPU's users, even where their single
  /// shares are not.
  [[nodiscard]] Value share_of(std::span<const std::size_t> processes) const;

  /// The share of work that is evidently done by processes that are not listed.
  [[nodiscard]] double unlisted() const { return unlisted_; }

 private:
  void divide_idle_power(const Gpu& gpu);
  void divide_work(const Gpu& gpu);

  bool is_idle_;
  std::vector<Value> shares_;
  std::vector<bool> is_user_;
  std::ptrdiff_t users_ = 0;
  double unlisted_ = 0;
  Value share_of_all_users_ = 1.0;
};

}  // namespace gwatt::energy

// Decides whether a GPU is idle, and divides its power at one moment among its processes. Every
// command and the library use these rules, which docs/reference/attribution.md explains.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::energy {

/// Adds the fields that the functions below read.
void add_split_fields(Query& query);

/// Returns whether the GPU runs neither kernels nor video work, or nothing if it does not report
/// that.
std::optional<bool> is_idle(const Gpu& gpu);

/// Returns whether a process gives its GPU no work, or nothing if a busy GPU does not report which
/// processes use it.
std::optional<bool> is_idle(const Gpu& gpu, const Process& process);

/// Returns whether a process keeps the GPU for its own work. A display server and the MPS server do
/// not.
bool holds_gpu(const Process& process);

/// Returns whether the process holds the GPU or gives it work.
bool uses_gpu(const Process& process);

/// Returns whether unlisted processes hold more memory than a desktop takes.
bool has_unlisted_holder(const Gpu& gpu);

/// Returns a share of a power or an energy. An absent share passes its reason on.
inline Value part_of(const Value& whole, const Value& share) {
  const auto fraction = share.number();
  return fraction ? scaled(whole, *fraction) : share;
}

/// One GPU's power, divided among its listed processes. A working GPU's power is divided by their
/// utilisation, and an idle GPU's evenly among those that hold it. Processes are identified by
/// their position in the GPU's list.
class PowerSplit {
 public:
  explicit PowerSplit(const Gpu& gpu);

  [[nodiscard]] bool is_idle() const { return is_idle_; }

  /// Returns a share from 0 to 1. It is absent if the driver does not report which processes are
  /// busy.
  [[nodiscard]] const Value& share_of(std::size_t process) const { return shares_.at(process); }

  /// Returns the share of several processes together. It is known for all of a GPU's users
  /// together, even if their single shares are not.
  [[nodiscard]] Value share_of(std::span<const std::size_t> processes) const;

  /// Returns the share of the work that unlisted processes evidently do.
  [[nodiscard]] double unlisted() const { return unlisted_; }

 private:
  void divide_idle_power(const Gpu& gpu);
  void divide_work(const Gpu& gpu);
  void divide_among_instances(const Gpu& gpu);

  bool is_idle_;
  std::vector<Value> shares_;
  std::vector<bool> is_user_;
  std::ptrdiff_t users_ = 0;
  double unlisted_ = 0;
  Value share_of_all_users_ = 1.0;
};

}  // namespace gwatt::energy

// Caches the readings that the probe sends for one GPU.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "lib/health/xids.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// The newest readings of one GPU, with their expiry times. The cache survives a restart of the
/// probe.
class GpuCache {
 public:
  void take_readings(PacketReader& packet);
  void take_processes(PacketReader& packet) { processes_.take(packet); }
  void take_mig(PacketReader& packet) { mig_.take(packet); }

  /// Returns false, and does not count the Xid, if it only continues a burst.
  bool count_xid(std::uint64_t xid, double time);

  /// Discards the incomplete lists that a crashed probe left.
  void drop_partial_lists();

  [[nodiscard]] const Value& known(GpuField field) const { return values_[field]; }

  /// Returns the GPU as of `time`. A reading that has expired is `stalled`, and one that never
  /// arrived is `pending`.
  [[nodiscard]] Gpu at(os::Instant time, GpuState state) const;

 private:
  template <class Field>
  struct CachedList {
    Listing<Record<Field>> complete{{}, Reason::pending};
    std::vector<Record<Field>> partial;
    os::Instant expiry = os::Instant::max();

    void take(PacketReader& packet);
    [[nodiscard]] Listing<Record<Field>> at(os::Instant time) const;
  };

  Record<GpuField> values_;
  std::array<std::optional<os::Instant>, field_count<GpuField>> expiries_;
  CachedList<ProcessField> processes_;
  CachedList<MigField> mig_;
  std::map<std::uint64_t, health::XidBurst> bursts_;
  double xid_count_ = 0;
  double last_xid_ = 0;
};

}  // namespace gwatt::nvml

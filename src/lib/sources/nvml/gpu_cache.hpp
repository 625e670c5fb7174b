#pragma once

#include <array>
#include <optional>

#include "lib/model/snapshot.hpp"
#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// The newest that probes have said about one GPU. It outlives them.
class GpuCache {
 public:
  void take_readings(PacketReader& packet);
  void take_processes(PacketReader& packet) { processes_.take(packet); }
  void take_mig(PacketReader& packet) { mig_.take(packet); }
  void count_xid(std::uint64_t xid);

  /// Forgets the half of a list that a crashed probe left.
  void drop_partial_lists();

  [[nodiscard]] const Value& known(GpuField field) const { return values_[field]; }

  /// The GPU as of `moment`: what has expired by then is `stalled`, and what never came `pending`.
  [[nodiscard]] Gpu at(os::Instant moment, GpuState state) const;

 private:
  template <class Field>
  struct List {
    Listing<Record<Field>> whole{{}, Reason::pending};
    std::vector<Record<Field>> arriving;
    os::Instant expiry = os::Instant::max();

    void take(PacketReader& packet);
    [[nodiscard]] Listing<Record<Field>> at(os::Instant moment) const;
  };

  Record<GpuField> values_;
  std::array<std::optional<os::Instant>, field_count<GpuField>> expiries_;
  List<ProcessField> processes_;
  List<MigField> mig_;
  double xid_count_ = 0;
  double last_xid_ = 0;
};

}  // namespace gwatt::nvml

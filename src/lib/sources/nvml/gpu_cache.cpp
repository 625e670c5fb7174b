#include "lib/sources/nvml/gpu_cache.hpp"

namespace gwatt::nvml {

template <class Field>
void GpuCache::CachedList<Field>::take(PacketReader& packet) {
  const auto expires = packet.take<os::Instant>();
  const bool last_part = packet.take<bool>();
  const std::optional<Reason> missing = packet.take_value().reason();
  while (!packet.at_end()) partial.push_back(packet.take_record<Field>());
  if (!last_part) return;
  complete = {std::exchange(partial, {}), missing};
  expiry = expires;
}

template <class Field>
Listing<Record<Field>> GpuCache::CachedList<Field>::at(os::Instant time) const {
  if (expiry < time) return {{}, Reason::stalled};
  return complete;
}

template struct GpuCache::CachedList<ProcessField>;
template struct GpuCache::CachedList<MigField>;

void GpuCache::take_readings(PacketReader& packet) {
  while (!packet.at_end()) {
    const auto field = packet.take<GpuField>();
    const auto expiry = packet.take<os::Instant>();
    Value value = packet.take_value(info_of(field).kind);
    if (!value.present() && values_[field].present() && identity_fields().has(field)) continue;
    values_[field] = std::move(value);
    expiries_.at(position_of(field)) = expiry;
  }
}

bool GpuCache::count_xid(std::uint64_t xid, double time) {
  constexpr std::size_t max_kinds = 1000;
  if (bursts_.size() > max_kinds) bursts_.clear();
  last_xid_ = static_cast<double>(xid);
  if (!bursts_[xid].begins(time)) return false;
  ++xid_count_;
  return true;
}

void GpuCache::drop_partial_lists() {
  processes_.partial.clear();
  mig_.partial.clear();
}

Gpu GpuCache::at(os::Instant time, GpuState state) const {
  Gpu gpu;
  for (const GpuField field : all_fields<GpuField>()) {
    const std::optional<os::Instant>& expiry = expiries_.at(position_of(field));
    if (!expiry) {
      gpu[field] = Reason::pending;
    } else {
      gpu[field] = *expiry < time ? Reason::stalled : values_[field];
    }
  }
  gpu.processes = processes_.at(time);
  gpu.mig = mig_.at(time);
  gpu.set_state(state);
  if (gpu[GpuField::xid_count].present() || xid_count_ > 0) {
    gpu[GpuField::xid_count] = xid_count_;
    gpu[GpuField::last_xid] = last_xid_;
  }
  return gpu;
}

}  // namespace gwatt::nvml

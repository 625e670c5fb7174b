#include "features/exporter/recent_ticks.hpp"

#include "features/report/summarizer.hpp"
#include "lib/model/packet.hpp"
#include "pipeline/normalizer.hpp"

namespace gwatt::app {
namespace {

constexpr double seconds_kept = 300, min_spacing_seconds = 0.9;
constexpr std::size_t max_processes = 16, max_events = 16;

Query kept_fields() {
  Query query = Summarizer::query();
  for (const GpuField field : all_fields<GpuField>()) {
    if (identity_fields().has(field)) query.gpu_fields.remove(field);
  }
  query.gpu_fields.add({GpuField::gpu, GpuField::state});
  query.gpu_fields.remove(GpuField::health);
  return query;
}

template <class Field>
void pack(const Record<Field>& record, const FieldSet<Field>& fields, PacketWriter& out) {
  for (const Field field : all_fields<Field>()) {
    if (fields.has(field)) out.put(record[field]);
  }
}

template <class Field>
void unpack(PacketReader& in, const FieldSet<Field>& fields, Record<Field>& record) {
  for (const Field field : all_fields<Field>()) {
    if (fields.has(field)) record[field] = in.take_value();
  }
}

std::vector<const Process*> busiest_of(const std::vector<Process>& processes) {
  auto busiest = mapped(processes, [](const Process& process) { return &process; });
  if (busiest.size() <= max_processes) return busiest;
  std::ranges::nth_element(busiest, busiest.begin() + max_processes, {}, [](const Process* one) {
    return -(*one)[ProcessField::gpu_util].number_or(0);
  });
  busiest.resize(max_processes);
  return busiest;
}

std::string packed(const Snapshot& snapshot) {
  const Query kept = kept_fields();
  PacketWriter out;
  pack(snapshot.host, kept.host_fields, out);
  for (const Gpu& gpu : snapshot.gpus) {
    pack(gpu, kept.gpu_fields, out);
    const std::vector<const Process*> busiest = busiest_of(gpu.processes.items);
    out.put(busiest.size() < gpu.processes.items.size() ? Reason::error : gpu.processes.missing);
    out.put(busiest.size());
    for (const Process* const process : busiest) pack(*process, kept.process_fields, out);
  }
  return out.bytes();
}

Snapshot unpacked(std::string_view bytes, const Snapshot& newest, bool is_last) {
  const Query kept = kept_fields();
  PacketReader in(bytes);
  Snapshot snapshot;
  snapshot.hostname = newest.hostname;
  snapshot.simulated = newest.simulated;
  unpack(in, kept.host_fields, snapshot.host);
  while (!in.at_end()) {
    Gpu& gpu = snapshot.gpus.emplace_back();
    unpack(in, kept.gpu_fields, gpu);
    gpu.processes.missing = in.take<std::optional<Reason>>();
    gpu.processes.items.resize(in.take<std::size_t>());
    for (Process& process : gpu.processes.items) unpack(in, kept.process_fields, process);
    const Gpu* const same = find_by(newest.gpus, gpu.index(), &Gpu::index);
    if (same == nullptr) continue;
    if (is_last)
      gpu[GpuField::health] = (*same)[GpuField::health], gpu.health_reasons = same->health_reasons;
    for (const GpuField field : all_fields<GpuField>()) {
      if (identity_fields().has(field)) gpu[field] = (*same)[field];
    }
  }
  return snapshot;
}

}  // namespace

void RecentTicks::add(const Snapshot& snapshot, double time) {
  if (ticks_.empty() || time >= ticks_.back().time + min_spacing_seconds) {
    ticks_.push_back({time, packed(snapshot), {}});
  }
  std::vector<XidEvent>& events = ticks_.back().events;
  for (const XidEvent& event : snapshot.events) {
    if (events.size() < max_events) events.push_back(event);
  }
  while (ticks_.size() > 2 && ticks_.front().time < time - seconds_kept) ticks_.pop_front();
}

std::optional<Summary> RecentTicks::summary(const Snapshot& newest) const {
  Summarizer summarizer;
  Normalizer normalizer({}, summarizer);
  for (const PackedTick& tick : ticks_) {
    Snapshot snapshot = unpacked(tick.packed, newest, &tick == &ticks_.back());
    // Times are counted back from the newest, so that a step of the wall clock has no effect.
    const double time = newest.time.number_or(0) - (ticks_.back().time - tick.time);
    snapshot.time = time;
    snapshot.events = tick.events;
    for (XidEvent& event : snapshot.events) event.time = time;
    if (&tick == &ticks_.back()) snapshot.notices = newest.notices;
    normalizer.add({std::move(snapshot)});
  }
  normalizer.finish();
  return summarizer.finish();
}

}  // namespace gwatt::app

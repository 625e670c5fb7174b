#include "features/exporter/recent_ticks.hpp"

#include <algorithm>

#include "features/report/summarizer.hpp"
#include "lib/model/packet.hpp"
#include "pipeline/normalizer.hpp"

namespace gwatt::app {
namespace {

constexpr double seconds_kept = 300, least_spacing = 0.9;
constexpr std::size_t most_processes = 16, most_events = 16;

struct Kept {
  FieldSet<HostField> host;
  FieldSet<GpuField> gpu;
  FieldSet<ProcessField> process;
};

Kept kept_fields() {
  Query query = Summarizer::query();
  for (const GpuField field : all_fields<GpuField>()) {
    if (identity_fields().has(field)) query.gpu_fields.remove(field);
  }
  query.gpu_fields.add({GpuField::gpu, GpuField::state});
  return {query.host_fields, query.gpu_fields, query.process_fields};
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
  std::vector<const Process*> busiest;
  busiest.reserve(processes.size());
  for (const Process& process : processes) busiest.push_back(&process);
  if (busiest.size() <= most_processes) return busiest;
  std::ranges::nth_element(busiest, busiest.begin() + most_processes, {}, [](const Process* one) {
    return -(*one)[ProcessField::gpu_util].number_or(0);
  });
  busiest.resize(most_processes);
  return busiest;
}

std::string packed(const Snapshot& snapshot) {
  const Kept kept = kept_fields();
  PacketWriter out;
  pack(snapshot.host, kept.host, out);
  for (const Gpu& gpu : snapshot.gpus) {
    pack(gpu, kept.gpu, out);
    const std::vector<const Process*> busiest = busiest_of(gpu.processes.items);
    out.put(busiest.size() < gpu.processes.items.size() ? Reason::error : gpu.processes.missing);
    out.put(busiest.size());
    for (const Process* const process : busiest) pack(*process, kept.process, out);
  }
  return out.bytes();
}

Snapshot unpacked(std::string_view bytes, const Snapshot& newest) {
  const Kept kept = kept_fields();
  PacketReader in(bytes);
  Snapshot snapshot;
  snapshot.hostname = newest.hostname;
  snapshot.simulated = newest.simulated;
  unpack(in, kept.host, snapshot.host);
  while (!in.at_end()) {
    Gpu& gpu = snapshot.gpus.emplace_back();
    unpack(in, kept.gpu, gpu);
    gpu.processes.missing = in.take<std::optional<Reason>>();
    gpu.processes.items.resize(in.take<std::size_t>());
    for (Process& process : gpu.processes.items) unpack(in, kept.process, process);
    const auto same = std::ranges::find(newest.gpus, gpu.index(), &Gpu::index);
    if (same == newest.gpus.end()) continue;
    for (const GpuField field : all_fields<GpuField>()) {
      if (identity_fields().has(field)) gpu[field] = (*same)[field];
    }
  }
  return snapshot;
}

}  // namespace

void RecentTicks::add(const Snapshot& snapshot, double time) {
  if (entries_.empty() || time >= entries_.back().time + least_spacing) {
    entries_.push_back({time, packed(snapshot), {}});
  }
  std::vector<XidEvent>& events = entries_.back().events;
  for (const XidEvent& event : snapshot.events) {
    if (events.size() < most_events) events.push_back(event);
  }
  while (entries_.size() > 2 && entries_.front().time < time - seconds_kept) entries_.pop_front();
}

std::optional<Summary> RecentTicks::summary(const Snapshot& newest) const {
  Summarizer summarizer;
  Normalizer normalizer({}, summarizer);
  for (const Entry& entry : entries_) {
    Snapshot snapshot = unpacked(entry.packed, newest);
    // Counted back from the newest, so that a step of the wall clock leaves no trace.
    const double time = newest.time.number_or(0) - (entries_.back().time - entry.time);
    snapshot.time = time;
    snapshot.events = entry.events;
    for (XidEvent& event : snapshot.events) event.time = time;
    if (&entry == &entries_.back()) snapshot.notices = newest.notices;
    normalizer.add({std::move(snapshot)});
  }
  normalizer.finish();
  return summarizer.finish();
}

}  // namespace gwatt::app

#include "features/report/event_log.hpp"

#include "features/report/condense.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_machine_events = 200;

}  // namespace

void EventLog::add(const Tick& tick, const Period& range) {
  using Kind = MachineEvent::Kind;
  const std::optional<double> before = std::exchange(last_time_, tick.time);
  if (tick.follows_gap && before && *before < range.end && tick.time > range.begin)
    close({{*before, tick.time}, Kind::gap});
  for (const XidEvent& event : tick.snapshot.events) {
    if (event.time >= range.begin && event.time <= range.end)
      close({{event.time, event.time}, Kind::xid, event.gpu, event.xid});
  }
  if (tick.time < range.begin || tick.time > range.end) return;
  for (const Gpu& gpu : tick.snapshot.gpus) note_state(gpu, tick.time);
}

// A state lasts until the first reading that shows another.
void EventLog::note_state(const Gpu& gpu, double time) {
  std::optional<MachineEvent::Kind> kind;
  if (gpu.is(GpuState::lost)) kind = MachineEvent::Kind::gpu_lost;
  if (gpu.is(GpuState::stalled)) kind = MachineEvent::Kind::gpu_stalled;
  if (const auto open = silent_.find(gpu.index()); open != silent_.end()) {
    open->second.end = time;
    if (open->second.kind == kind) return;
    close(std::move(open->second));
    silent_.erase(open);
  }
  if (kind) silent_[gpu.index()] = {{time, time}, *kind, gpu.index()};
}

void EventLog::close(MachineEvent event) {
  event.seconds = event.end - event.begin;
  add_bounded(closed_, std::move(event), max_machine_events);
}

CondensedList<MachineEvent> EventLog::finish(double origin) {
  for (auto& [gpu, event] : silent_) close(std::move(event));
  finish_list(closed_, max_machine_events, origin);
  // The driver raises an Xid once for each channel that it tears down.
  merge_within(closed_.items, 1);
  return std::move(closed_);
}

}  // namespace gwatt::app

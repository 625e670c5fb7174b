#include "features/report/ending_watch.hpp"

#include "features/report/condense.hpp"
#include "features/report/gpu_history.hpp"
#include "features/report/holder_log.hpp"
#include "lib/text/quantities.hpp"

namespace gwatt::app {
namespace {

constexpr double min_ending_seconds = 60;
constexpr std::size_t max_evidence = 20;

}  // namespace

EndingWatch::EndingWatch(const FoundJob& job)
    : seen_(job.seen),
      ending_{.last_seen = job.seen.end,
              .window = std::max(min_ending_seconds, std::ceil(2 * job.usual_step))},
      window_{job.seen.end - ending_.window, job.seen.end + ending_.window},
      is_done_(job.seen.end > job.range.end) {
  if (is_done_) ending_.outcome = JobEnding::Outcome::still_running;
}

void EndingWatch::add(const Tick& tick, const JobPids& pids) {
  if (is_done_) return;
  events_.add(tick, window_);
  is_done_ = tick.time > window_.end;
  if (tick.time > seen_.end) return note_absence(tick);
  if (tick.time < seen_.begin) return;
  const auto is_own = [&](const Process& process) { return pids.is_own(pid_of(process)); };
  last_gpus_.clear();
  for (const Gpu& gpu : tick.snapshot.gpus) {
    if (std::ranges::any_of(gpu.processes.items, is_own)) last_gpus_.insert(gpu.index());
  }
  hangs_.add(tick.time, tick.follows_gap, tick.snapshot.gpus, [&](const Gpu& gpu) {
    return last_gpus_.contains(gpu.index()) ? std::optional(GpuJob()) : std::nullopt;
  });
  if (tick.time >= window_.begin) note_last_readings(tick, last_gpus_);
}

void EndingWatch::note_last_readings(const Tick& tick, const std::set<int>& own_gpus) {
  using Kind = MachineEvent::Kind;
  const Snapshot& snapshot = tick.snapshot;
  for (const Gpu& gpu : snapshot.gpus) {
    // A rank's GPU may have fallen silent well before the other ranks gave up.
    if (lacks_process_list(gpu)) recent_gpus_.insert(gpu.index());
    if (!own_gpus.contains(gpu.index())) continue;
    recent_gpus_.insert(gpu.index());
    note_fullness(Kind::memory_full, gpu.index(), plausible_memory(gpu), gpu[GpuField::mem_total],
                  tick.time);
  }
  note_fullness(Kind::ram_full, std::nullopt, snapshot.host[HostField::ram_used],
                snapshot.host[HostField::ram_total], tick.time);
  for (const Hang& hang : hangs_.current()) {
    conditions_[{Kind::hang, std::nullopt}] = {
        {hang.since, tick.time}, Kind::hang, std::nullopt, 0, hang.seconds, hang.in_words()};
  }
}

void EndingWatch::note_fullness(MachineEvent::Kind kind, std::optional<int> gpu, const Value& used,
                                const Value& total, double time) {
  const double all = total.number_or(0);
  if (all <= 0 || used.number_or(0) < full_memory * all) return;
  MachineEvent& event =
      conditions_.try_emplace({kind, gpu}, MachineEvent{{time}, kind, gpu}).first->second;
  event.end = time;
  event.seconds = time - event.begin;
  event.detail = text::memory(used.number_or(0)) + " of " + text::memory(all);
}

void EndingWatch::note_absence(const Tick& tick) {
  if (ending_.gone_at) return;
  const bool is_shown = std::ranges::all_of(last_gpus_, [&](int index) {
    const Gpu* const gpu = find_by(tick.snapshot.gpus, index, &Gpu::index);
    return gpu != nullptr && !lacks_process_list(*gpu);
  });
  ending_.outcome = is_shown ? JobEnding::Outcome::gone : JobEnding::Outcome::gpu_silent;
  if (is_shown) ending_.gone_at = tick.time;
}

JobEnding EndingWatch::finish(double origin) {
  CondensedList<MachineEvent> evidence = events_.finish(0);
  std::erase_if(evidence.items, [&](const MachineEvent& event) {
    return event.gpu && !recent_gpus_.contains(*event.gpu);
  });
  for (auto& [key, event] : conditions_) evidence.items.push_back(std::move(event));
  finish_list(evidence, max_evidence, origin);
  ending_.evidence = std::move(evidence.items);
  ending_.last_seen -= origin;
  if (ending_.gone_at) *ending_.gone_at -= origin;
  return std::move(ending_);
}

}  // namespace gwatt::app

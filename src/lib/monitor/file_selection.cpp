#include "lib/monitor/file_selection.hpp"

#include <algorithm>
#include <set>

namespace gwatt {

FileSelection::FileSelection(const GpuSelection& selection) {
  for (GpuSelection& one : selection.each_entry()) entries_.push_back({std::move(one), {}, {}});
}

bool FileSelection::filter(Snapshot& snapshot) {
  std::set<int> kept;
  bool all_matched = true;
  for (SelectionEntry& entry : entries_) {
    try {
      const std::vector<int>& match =
          entry.last_match.emplace(entry.selection.resolve(snapshot.gpus));
      kept.insert(match.begin(), match.end());
    } catch (const Error& error) {
      if (error.failure() != Failure::absent) throw;
      all_matched = false;
      if (!entry.first_mismatch) entry.first_mismatch = error;
      if (!entry.last_match) continue;
      // A failing GPU may not report its UUID, so it is recognised by its last index.
      for (const Gpu& gpu : snapshot.gpus) {
        if (!gpu[GpuField::uuid].present() &&
            std::ranges::count(*entry.last_match, gpu.index()) != 0) {
          kept.insert(gpu.index());
        }
      }
    }
  }
  std::erase_if(snapshot.gpus, [&](const Gpu& gpu) { return !kept.contains(gpu.index()); });
  std::erase_if(snapshot.events, [&](const XidEvent& event) { return !kept.contains(event.gpu); });
  for (RunEvent& event : snapshot.run_events) {
    if (auto* const sample = std::get_if<PowerSample>(&event))
      std::erase_if(sample->gpus, [&](const GpuSample& gpu) { return !kept.contains(gpu.gpu); });
  }
  return all_matched || !kept.empty();
}

std::optional<Error> FileSelection::unmatched() const {
  for (const SelectionEntry& entry : entries_) {
    if (!entry.last_match) return entry.first_mismatch;
  }
  return std::nullopt;
}

}  // namespace gwatt

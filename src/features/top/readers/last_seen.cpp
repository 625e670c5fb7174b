#include "features/top/readers/last_seen.hpp"

#include "lib/os/process_stat.hpp"

namespace gwatt::app {

void LastSeen::complete(Snapshot& snapshot) {
  for (Gpu& gpu : snapshot.gpus) {
    const std::optional<Reason> missing = gpu.processes.missing;
    if (missing && missing != Reason::asleep && gpu.processes.items.empty())
      put_back(gpu, snapshot);
    processes_[gpu.index()] = gpu.processes.items;
  }
  starts_ = {snapshot.process_starts.begin(), snapshot.process_starts.end()};
}

void LastSeen::put_back(Gpu& gpu, Snapshot& snapshot) {
  using enum ProcessField;
  const FieldSet<ProcessField> identity{
      pid, user, command, type, gpu_instance, compute_instance, container, pod, namespace_, job};
  for (Process& process : processes_[gpu.index()]) {
    if (const auto start = starts_.find(pid_of(process)); start != starts_.end()) {
      const auto stat = read_stat(start->first);
      if (!stat || stat->ended || stat->start_ticks != start->second) continue;
      snapshot.process_starts.emplace_back(*start);
    }
    for (const ProcessField field : all_fields<ProcessField>()) {
      if (!identity.has(field) && process[field].present())
        process[field] = gpu.processes.missing.value_or(Reason::error);
    }
    gpu.processes.items.push_back(std::move(process));
  }
}

}  // namespace gwatt::app

#include "lib/monitor/demo_job.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt {

bool has_simulated_processes(const MonitorSettings& settings) {
  const auto names_real_ones = [](std::string_view option) {
    return text::trim(option).starts_with("claims=") || text::trim(option).starts_with("pids=");
  };
  return settings.demo &&
         std::ranges::none_of(text::split(settings.simulated, ','), names_real_ones);
}

JobPids assign_demo_gpus(std::vector<Gpu>& gpus, const std::optional<std::vector<int>>& visible,
                         const Process& real_process) {
  using enum ProcessField;
  JobPids pids;
  for (Gpu& gpu : gpus) {
    const bool is_given = visible ? contains(*visible, gpu.index()) : &gpu == &gpus.front();
    if (!is_given || gpu.processes.missing) continue;
    Process own = real_process;
    own[type] = std::string("compute");
    own[gpu_util] = gpu[GpuField::gpu_util];
    own[mem_used] = 0.0;
    for (const Process& process : gpu.processes.items) {
      if (is_compute_process(process)) own[mem_used] = sum(own[mem_used], process[mem_used]);
    }
    std::erase_if(gpu.processes.items, is_compute_process);
    gpu.processes.items.push_back(std::move(own));
    pids.own = {pid_of(real_process)};
  }
  return pids;
}

}  // namespace gwatt

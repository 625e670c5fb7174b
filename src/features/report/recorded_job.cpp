#include "features/report/recorded_job.hpp"

namespace gwatt::app {

void RecordedJob::begin(const CommandStart& start, const std::vector<Gpu>& gpus) {
  if (!std::exchange(exists_, true)) {
    gpus_are_named_ = start.gpus_are_named;
    visible_ = start.visible;
  } else if (visible_ && start.visible) {
    std::erase_if(*visible_, [&](int gpu) { return contains(*start.visible, gpu); });
    append_all(*visible_, *start.visible);
  } else {
    visible_.reset();
  }
  gpus_are_named_ = gpus_are_named_ && start.gpus_are_named;
  sharers_ = start.sharers;
  tracker_ = {};
  pids_at_start_.clear();
  is_before_start_ = !start.was_running;
  if (start.was_running) return;
  tracker_.note_start(gpus);
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) pids_at_start_.insert(pid_of(process));
  }
}

// Where a recording does not list them, the unidentified processes are the new ones whose user is
// unknown, or that a container's daemon may have started.
void RecordedJob::find_unidentified(const std::vector<Gpu>& gpus, JobPids& job) const {
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) {
      const bool is_someones = process[ProcessField::user].text_or("root") != "root" &&
                               !process[ProcessField::container].present();
      if (!is_someones && !job.is_own(pid_of(process)) && !pids_at_start_.contains(pid_of(process)))
        job.unidentified.push_back(pid_of(process));
    }
  }
  std::ranges::sort(job.unidentified);
}

void RecordedJob::add(const std::vector<Gpu>& gpus, Progress& progress, double time, bool is_inside,
                      energy::SensorHistory& sensors) {
  exists_ = true;
  max_gpus_ = std::max(max_gpus_, gpus.size());
  if (!progress.lists_unidentified) find_unidentified(gpus, progress.job);
  tracker_.drop_unidentified(progress.job);
  if (!std::exchange(is_before_start_, false))
    tracker_.add(gpus, progress.job, time, is_inside, sensors);
}

energy::JobScope RecordedJob::scope(bool gpus_are_named) const {
  return {!exists_ || gpus_are_named || gpus_are_named_, visible_, max_gpus_ == 1, {}, sharers_};
}

}  // namespace gwatt::app

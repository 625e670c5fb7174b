#include "cli/sightings.hpp"

#include <unistd.h>

#include <thread>

#include "os/ancestry.hpp"
#include "os/clock.hpp"

namespace gwatt::cli {
namespace {

constexpr os::Duration time_between_looks = std::chrono::milliseconds(100);

Query pids_of_all_gpus() {
  Query query;
  query.hostname = false;
  query.process_fields = {ProcessField::pid};
  return query;
}

}  // namespace

Sightings::Sightings(Monitor* monitor, std::vector<int> expected)
    : expected_(pids_of_all_gpus()), monitor_(monitor) {
  expected_.gpus = std::move(expected);
  if (monitor_ != nullptr && monitor_->sample(Query()).gpus.size() <= expected_.gpus->size())
    monitor_ = nullptr;
}

void Sightings::begin_run() {
  if (monitor_ == nullptr) return;
  std::set<unsigned> earlier;
  for (const Gpu& gpu : monitor_->sample(expected_).gpus) {
    for (const Process& process : gpu.processes.items) earlier.insert(pid_of(process));
  }
  is_running_ = true;
  elsewhere_ = std::async(std::launch::async | std::launch::deferred,
                          [this, earlier] { return watch(earlier); });
}

std::set<int> Sightings::end_run() {
  is_running_ = false;
  return elsewhere_.valid() ? elsewhere_.get() : std::set<int>();
}

// The command's work may be done by a process that is not its descendant, as under `docker run`.
// So any newcomer on an expected GPU leaves a doubt, and so does a list that cannot be had.
std::set<int> Sightings::watch(const std::set<unsigned>& earlier) {
  Query query = pids_of_all_gpus();
  query.interval = time_between_looks;
  std::set<int> elsewhere;
  bool is_in_doubt = false;
  for (; is_running_; std::this_thread::sleep_for(time_between_looks)) {
    for (const Gpu& gpu : monitor_->sample(query).gpus) {
      const bool is_expected = expected_.wants_gpu(gpu.index());
      is_in_doubt |= is_expected && gpu.processes.missing && !gpu.is(GpuState::asleep);
      for (const Process& process : gpu.processes.items) {
        is_in_doubt |= is_expected && !earlier.contains(pid_of(process));
        if (!descends_from(pid_of(process), static_cast<unsigned>(getpid()))) continue;
        if (is_expected) {
          monitor_ = nullptr;
          return {};
        }
        elsewhere.insert(gpu.index());
      }
    }
  }
  return is_in_doubt ? std::set<int>() : elsewhere;
}

}  // namespace gwatt::cli

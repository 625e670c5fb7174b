#include "lib/sources/nvml/probe/scheduler.hpp"

#include <algorithm>

namespace gwatt::nvml {
namespace {

constexpr auto presumed_hung_after = std::chrono::milliseconds(400);

}  // namespace

void CallScheduler::set_gpu_count(std::size_t count) {
  const std::lock_guard lock(mutex_);
  queues_.resize(count);
  for (std::size_t gpu = 0; gpu < count; ++gpu) queues_[gpu].has_request = request_.gpus.test(gpu);
}

void CallScheduler::submit(const ProbeRequest& request) {
  std::unique_lock lock(mutex_);
  request_ = request;
  for (std::size_t gpu = 0; gpu < queues_.size(); ++gpu)
    queues_[gpu].has_request = request.gpus.test(gpu);
  lock.unlock();  // Otherwise the thread would wake only to wait for the mutex.
  has_task_.notify_one();
}

CallScheduler::Task CallScheduler::next_task(const std::optional<Task>& done) {
  std::unique_lock lock(mutex_);
  if (done) {
    GpuQueue& queue = queues_[done->gpu];
    const os::Instant now = os::Clock::now();
    queue.last_duration.at(done->request ? quick : slow) = now - queue.running_since;
    queue.running.reset();
    queue.waiting_since =
        done->has_slow_call_left ? std::optional(queue.waiting_since.value_or(now)) : std::nullopt;
  }
  std::vector<std::size_t> ready;
  has_task_.wait(lock, [&] { return !(ready = ready_gpus()).empty(); });

  Task task{ready.front()};
  GpuQueue& queue = queues_[task.gpu];
  const CallKind kind = std::exchange(queue.has_request, false) ? quick : slow;
  if (kind == quick) task.request = request_;
  if (kind == slow) queue.waiting_since.reset();
  queue.running = kind;
  queue.running_since = os::Clock::now();
  const bool is_brief = queue.last_duration.at(kind) < request_.max_delay / std::ssize(queues_);
  lock.unlock();
  for (std::size_t other = 1; other < ready.size() && !is_brief; ++other) has_task_.notify_one();
  return task;
}

bool CallScheduler::wake_for_waiting_tasks() {
  const std::lock_guard lock(mutex_);
  if (!ready_gpus().empty()) has_task_.notify_all();
  return std::ranges::any_of(queues_, [](const GpuQueue& queue) {
    return !queue.running && (queue.has_request || queue.waiting_since);
  });
}

std::vector<std::size_t> CallScheduler::ready_gpus() const {
  const os::Instant now = os::Clock::now();
  std::vector<std::size_t> for_quick, for_slow;
  int free_turns = request_.slow_calls_at_once;
  for (std::size_t gpu = 0; gpu < queues_.size(); ++gpu) {
    const GpuQueue& queue = queues_[gpu];
    if (!queue.running && (queue.has_request || queue.waiting_since))
      (queue.has_request ? for_quick : for_slow).push_back(gpu);
    if (queue.running && now - queue.running_since < presumed_hung_after)
      free_turns = queue.running == slow ? free_turns - 1 : 0;
  }
  if (!for_quick.empty() || free_turns <= 0) return for_quick;
  std::ranges::sort(for_slow, {}, [&](std::size_t gpu) { return queues_[gpu].waiting_since; });
  for_slow.resize(std::min(for_slow.size(), static_cast<std::size_t>(free_turns)));
  return for_slow;
}

}  // namespace gwatt::nvml

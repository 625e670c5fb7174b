#include "lib/sources/nvml/probe/scheduler.hpp"

#include <algorithm>
#include <span>

namespace gwatt::nvml {
namespace {

constexpr auto presumed_hung_after = std::chrono::milliseconds(400);

}  // namespace

void CallScheduler::submit(const ProbeRequest& request) {
  std::unique_lock lock(mutex_);
  request_ = request;
  const os::Instant now = os::Clock::now();
  for (std::size_t gpu = 0; gpu < max_gpus; ++gpu) {
    GpuQueue& queue = queues_.at(gpu);
    queue.has_request = request.gpus.test(gpu);
    if (!queue.has_request || gpu >= queues_in_use_) continue;
    if (queue.activity == WorkerActivity::idle || queue.activity == WorkerActivity::waiting) {
      queue.activity = WorkerActivity::quick_calls;
      queue.since = now;
    }
  }
  const std::size_t queues = queues_in_use_;
  lock.unlock();  // Otherwise each worker would wake only to wait for the mutex.
  for (std::size_t gpu = 0; gpu < queues; ++gpu) {
    if (request.gpus.test(gpu)) queues_.at(gpu).changed.notify_one();
  }
}

ProbeRequest CallScheduler::next_request(std::size_t gpu) {
  std::unique_lock lock(mutex_);
  queues_in_use_ = std::max(queues_in_use_, gpu + 1);
  GpuQueue& queue = queues_.at(gpu);
  if (!queue.has_request) {
    queue.activity = WorkerActivity::idle;
    queue.waiting_since.reset();
    grant_turns();
    queue.changed.wait(lock, [&] { return queue.has_request; });
  }
  queue.has_request = false;
  queue.activity = WorkerActivity::quick_calls;
  queue.since = os::Clock::now();
  return request_;
}

bool CallScheduler::await_slow_turn(std::size_t gpu) {
  std::unique_lock lock(mutex_);
  GpuQueue& queue = queues_.at(gpu);
  if (!queue.waiting_since) queue.waiting_since = os::Clock::now();
  if (queue.has_request) return false;
  queue.activity = WorkerActivity::waiting;
  grant_turns();
  queue.changed.wait(lock, [&] { return queue.activity != WorkerActivity::waiting; });
  return queue.activity == WorkerActivity::slow_call;
}

bool CallScheduler::reclaim_turns() {
  const std::lock_guard lock(mutex_);
  grant_turns();
  return std::ranges::any_of(std::span(queues_).first(queues_in_use_), [](const GpuQueue& queue) {
    return queue.activity == WorkerActivity::waiting;
  });
}

void CallScheduler::grant_turns() {
  const std::span queues = std::span(queues_).first(queues_in_use_);
  const os::Instant now = os::Clock::now();
  int free_turns = request_.slow_calls_at_once;
  for (const GpuQueue& queue : queues) {
    if (now - queue.since >= presumed_hung_after) continue;
    if (queue.activity == WorkerActivity::quick_calls) return;
    if (queue.activity == WorkerActivity::slow_call) --free_turns;
  }
  for (; free_turns > 0; --free_turns) {
    GpuQueue* first = nullptr;
    for (GpuQueue& queue : queues) {
      if (queue.activity != WorkerActivity::waiting) continue;
      if (first == nullptr || queue.waiting_since < first->waiting_since) first = &queue;
    }
    if (first == nullptr) return;
    first->activity = WorkerActivity::slow_call;
    first->since = now;
    first->waiting_since.reset();
    first->changed.notify_one();
  }
}

}  // namespace gwatt::nvml

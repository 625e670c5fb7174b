#include "lib/os/blocking_call_pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"

namespace gwatt::os {
namespace {

constexpr auto stuck_after = std::chrono::milliseconds(200);
constexpr int max_threads = 8;

}  // namespace

struct BlockingCallPool::CallQueue {
  const pid_t owner = getpid();
  std::mutex mutex;
  SteadyCondition thread_ended;
  std::deque<std::function<void()>> waiting;
  int threads = 0;
  int stuck_threads = 0;
  Instant last_start;

  void work() {
    std::unique_lock lock(mutex);
    while (!waiting.empty()) {
      const std::function<void()> call = std::move(waiting.front());
      waiting.pop_front();
      const Instant start = last_start = Clock::now();
      lock.unlock();
      call();
      lock.lock();
      if (stuck_threads > 0 && Clock::now() - start >= stuck_after) --stuck_threads;
    }
    --threads;
    stuck_threads = std::min(stuck_threads, threads);
    thread_ended.notify_all();
  }
};

BlockingCallPool::BlockingCallPool() : queue_(std::make_shared<CallQueue>()) {}

void BlockingCallPool::post(std::function<void()> call) {
  // A forked child has none of its parent's threads.
  if (queue_->owner != getpid()) queue_ = std::make_shared<CallQueue>();
  const std::lock_guard lock(queue_->mutex);
  queue_->waiting.push_back(std::move(call));
}

void BlockingCallPool::wait(Instant deadline) {
  if (queue_->owner != getpid()) return;
  CallQueue& queue = *queue_;
  std::unique_lock lock(queue.mutex);
  while (true) {
    if (Clock::now() >= queue.last_start + stuck_after) queue.stuck_threads = queue.threads;
    if (queue.threads == queue.stuck_threads) {
      if (queue.waiting.empty() || queue.threads == max_threads) return;
      if (!run_in_background([shared = queue_] { shared->work(); })) return;
      ++queue.threads;
      queue.last_start = Clock::now();
    }
    if (Clock::now() >= deadline) return;
    queue.thread_ended.wait_until(lock, std::min(deadline, queue.last_start + stuck_after));
  }
}

}  // namespace gwatt::os

// Hands the GPUs' work to the probe's threads, and limits how many slow calls they make at once.
#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// There is a thread for each GPU, and at most one works on a GPU at a time. So a hung call stops
/// only that GPU, and no second call piles up behind it. Waking a thread costs more than most
/// calls do, so while the calls are brief one thread makes them for all GPUs.
///
/// A driver may serve only one call at a time. So a slow call starts only when no GPU has quick
/// calls to make, and only a few run at once. Quick calls then never wait behind a long queue.
class CallScheduler {
 public:
  struct Task {
    std::size_t gpu = 0;
    /// With a request, the task is its quick calls. Without, it is the GPU's next slow call.
    std::optional<ProbeRequest> request = {};
    bool has_slow_call_left = false;  ///< The thread sets this when it has done the task.
  };

  /// REQUIRES: no thread has asked for a task yet.
  void set_gpu_count(std::size_t count);

  void submit(const ProbeRequest& request);

  /// Notes that the thread's last task is done, and blocks until there is another.
  Task next_task(const std::optional<Task>& done);

  /// Wakes threads for the tasks that a slow or hung call has held up. Returns whether any task
  /// still waits, and so whether it should be called again soon.
  bool wake_for_waiting_tasks();

 private:
  enum CallKind : std::uint8_t { quick, slow };

  struct GpuQueue {
    std::optional<CallKind> running;
    os::Instant running_since;
    bool has_request = false;
    /// For a slow call. A new request does not reset it, so that no GPU starves.
    std::optional<os::Instant> waiting_since;
    std::array<os::Duration, 2> last_duration{os::Duration::max(), os::Duration::max()};
  };

  /// Returns the GPUs whose next task may start now, in the order in which they should.
  [[nodiscard]] std::vector<std::size_t> ready_gpus() const;

  std::mutex mutex_;
  std::condition_variable has_task_;
  ProbeRequest request_;
  std::vector<GpuQueue> queues_;
};

}  // namespace gwatt::nvml

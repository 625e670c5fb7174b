#include "features/record/writer_thread.hpp"

#include <deque>
#include <mutex>

#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"
#include "render/console.hpp"

namespace gwatt::app {

struct WriterThread::Queue {
  /// An empty `cause` is a success. REQUIRES: `mutex` is held.
  void note(std::string cause) {
    if (has_stopped) return;
    problem = std::move(cause);
    has_stopped = !problem.empty() && !options.tries_again;
  }

  [[nodiscard]] std::string write(Tick tick) const {
    try {
      writer->add(std::move(tick));
    } catch (const std::exception& error) {
      return error.what();
    } catch (const OutputClosed&) {
      return "its reader has gone";
    }
    return "";
  }

  void write_all() {
    std::unique_lock lock(mutex);
    while (!has_stopped) {
      changed.wait(lock, [&] { return !waiting.empty(); });
      Tick tick = std::move(waiting.front());
      lock.unlock();
      std::string cause = write(std::move(tick));
      lock.lock();
      note(std::move(cause));
      waiting.pop_front();
      changed.notify_all();
    }
  }

  std::unique_ptr<Sink> writer;
  Options options;
  std::mutex mutex;
  os::SteadyCondition changed;
  std::deque<Tick> waiting;  ///< The first tick stays here until it has been written.
  std::string problem;
  bool has_stopped = false;
};

WriterThread::WriterThread(std::unique_ptr<Sink> writer, Options options)
    : queue_(std::make_shared<Queue>()) {
  queue_->writer = std::move(writer);
  queue_->options = std::move(options);
  if (os::run_in_background([queue = queue_] { queue->write_all(); })) return;
  queue_->problem = "no thread could be started. Raise `ulimit -u`";
  queue_->has_stopped = true;
}

void WriterThread::add(Tick tick) {
  constexpr std::size_t max_waiting = 120;
  Queue& queue = *queue_;
  std::unique_lock lock(queue.mutex);
  const auto has_room = [&] { return queue.waiting.size() < max_waiting; };
  if (queue.options.waits_for_disk)
    queue.changed.wait(lock, [&] { return has_room() || queue.has_stopped; });
  if (!has_room()) return queue.note(queue.options.stalled);
  if (!queue.has_stopped) queue.waiting.push_back(std::move(tick));
  queue.changed.notify_all();
}

std::string WriterThread::problem() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->problem;
}

void WriterThread::drain(os::Instant deadline) {
  Queue& queue = *queue_;
  std::unique_lock lock(queue.mutex);
  const auto is_over = [&] { return queue.waiting.empty() || queue.has_stopped; };
  if (!queue.changed.wait_until(lock, deadline, is_over)) queue.note(queue.options.stalled);
}

}  // namespace gwatt::app

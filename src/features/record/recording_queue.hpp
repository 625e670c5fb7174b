// Writes a run's recording on a thread of its own, so that a stalled disk costs only the recording.
#pragma once

#include <deque>

#include "features/record/recording_writer.hpp"
#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"
#include "render/console.hpp"

namespace gwatt::app {

class RecordingQueue : public Sink {
 public:
  explicit RecordingQueue(RecordingWriter writer)
      : shared_(std::make_shared<Shared>(std::move(writer))) {
    if (!os::run_in_background([shared = shared_] { shared->write_all(); }))
      shared_->fail("no thread could be started");
  }

  void add(Tick tick) override {
    constexpr std::size_t max_waiting = 120;
    const std::lock_guard lock(shared_->mutex);
    if (shared_->waiting.size() == max_waiting) shared_->fail(stalled);
    if (shared_->failure.empty()) shared_->waiting.push_back(std::move(tick));
    shared_->changed.notify_all();
  }

  /// Waits up to 5 s for the queued ticks. Returns why the recording is incomplete, or an empty
  /// text.
  std::string finish() {
    std::unique_lock lock(shared_->mutex);
    const auto is_over = [&] { return shared_->waiting.empty() || !shared_->failure.empty(); };
    if (!shared_->changed.wait_for(lock, std::chrono::seconds(5), is_over)) shared_->fail(stalled);
    return shared_->failure;
  }

 private:
  static constexpr const char* stalled = "its file takes no more";

  struct Shared {
    explicit Shared(RecordingWriter opened) : writer(std::move(opened)) {}

    void fail(const std::string& cause) {
      if (failure.empty()) failure = cause;
    }

    void write_all() {
      std::unique_lock lock(mutex);
      while (failure.empty()) {
        changed.wait(lock, [&] { return !waiting.empty(); });
        Tick tick = std::move(waiting.front());
        lock.unlock();
        std::string cause;
        try {
          writer.add(std::move(tick));
        } catch (const std::exception& error) {
          cause = error.what();
        } catch (const OutputClosed&) {
          cause = "its reader has gone";
        }
        lock.lock();
        fail(cause);
        waiting.pop_front();
        changed.notify_all();
      }
    }

    RecordingWriter writer;
    std::mutex mutex;
    os::SteadyCondition changed;
    std::deque<Tick> waiting;  ///< The first tick stays here until it has been written.
    std::string failure;
  };

  std::shared_ptr<Shared> shared_;
};

}  // namespace gwatt::app

#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "cli/console.hpp"
#include "cli/recording_file.hpp"
#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"

namespace gwatt::cli {

/// Writes a recording on a thread of its own, so that a stalled disk costs only the recording.
class RecordingQueue {
 public:
  explicit RecordingQueue(RecordingFile file) : shared_(std::make_shared<Shared>(std::move(file))) {
    if (!os::run_in_background([shared = shared_] { shared->write_all(); })) {
      shared_->failure = "no thread could be started";
    }
  }

  void add(const Snapshot& tick) {
    constexpr std::size_t most_waiting = 120;
    const std::lock_guard lock(shared_->mutex);
    if (shared_->waiting.size() == most_waiting) shared_->fail(stalled);
    if (shared_->failure.empty()) shared_->waiting.push_back(tick);
    shared_->changed.notify_all();
  }

  /// Waits a while for the rest. Returns why the recording is incomplete, or nothing.
  std::string finish() {
    std::unique_lock lock(shared_->mutex);
    const auto is_over = [&] { return shared_->waiting.empty() || !shared_->failure.empty(); };
    if (!shared_->changed.wait_for(lock, std::chrono::seconds(5), is_over)) shared_->fail(stalled);
    return shared_->failure;
  }

 private:
  static constexpr const char* stalled = "its file takes no more";

  struct Shared {
    explicit Shared(RecordingFile opened) : file(std::move(opened)) {}

    void fail(const std::string& cause) {
      if (failure.empty()) failure = cause;
    }

    void write_all() {
      std::unique_lock lock(mutex);
      while (failure.empty()) {
        changed.wait(lock, [&] { return !waiting.empty(); });
        const Snapshot& tick = waiting.front();
        lock.unlock();
        const std::string cause = write(tick);
        lock.lock();
        fail(cause);
        waiting.pop_front();
        changed.notify_all();
      }
    }

    std::string write(const Snapshot& tick) {
      try {
        file.append(tick);
        return "";
      } catch (const std::exception& error) {
        return error.what();
      } catch (const OutputClosed&) {
        return "its reader has gone";
      }
    }

    RecordingFile file;
    std::mutex mutex;
    os::SteadyCondition changed;
    std::deque<Snapshot> waiting;
    std::string failure;
  };

  std::shared_ptr<Shared> shared_;
};

}  // namespace gwatt::cli

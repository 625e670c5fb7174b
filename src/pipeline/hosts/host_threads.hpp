// Gives each host a thread, so that none can delay another, and collects what they report.
#pragma once

#include <sys/socket.h>

#include <deque>
#include <memory>
#include <mutex>

#include "lib/model/error.hpp"
#include "lib/os/background.hpp"
#include "lib/os/file.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/os/steady_condition.hpp"

namespace gwatt::app {

template <class Report>
class HostThreads : NonCopyable {
  struct Shared;

 public:
  /// What one host's thread is given.
  struct Context {
    std::shared_ptr<Shared> shared;
    std::size_t host;

    /// This descriptor becomes readable when the thread should end.
    [[nodiscard]] int stop() const { return shared->stop.first.get(); }

    /// Waits while too many reports are unread.
    void report(Report report) const {
      std::unique_lock lock(shared->mutex);
      shared->taken.wait(lock, [&] { return shared->has_room(); });
      shared->reports.emplace_back(host, std::move(report));
      shared->changed.notify_all();
    }
  };

  /// `work` must own all that it uses, and throw nothing. Throws Error.
  HostThreads(std::size_t hosts, const std::function<void(const Context&)>& work) {
    const std::lock_guard lock(shared_->mutex);
    for (std::size_t host = 0; host < hosts; ++host) {
      const bool has_started = os::run_in_background([context = Context{shared_, host}, work] {
        work(context);
        const std::lock_guard ending(context.shared->mutex);
        --context.shared->running;
        context.shared->changed.notify_all();
      });
      if (!has_started) {
        shared_->end();
        throw Error(Failure::failed, "cannot start a thread for each host. Raise `ulimit -u`");
      }
      ++shared_->running;
    }
  }

  /// A thread that is waiting for an exporter is left to end by itself.
  ~HostThreads() {
    std::unique_lock lock(shared_->mutex);
    shared_->end();
    shared_->changed.wait_for(lock, 150ms, [&] { return shared_->running == 0; });
  }

  /// Returns a host's position and its report, or nothing at the deadline.
  std::optional<std::pair<std::size_t, Report>> next(os::Instant deadline) {
    std::unique_lock lock(shared_->mutex);
    if (!shared_->changed.wait_until(lock, deadline, [&] { return !shared_->reports.empty(); }))
      return std::nullopt;
    std::optional first(std::move(shared_->reports.front()));
    shared_->reports.pop_front();
    shared_->taken.notify_one();
    return first;
  }

 private:
  struct Shared {
    std::mutex mutex;
    os::SteadyCondition changed, taken;
    std::deque<std::pair<std::size_t, Report>> reports;
    std::pair<os::Descriptor, os::Descriptor> stop = os::socket_pair(SOCK_STREAM);
    std::size_t running = 0;

    [[nodiscard]] bool has_room() const { return reports.size() <= running || !stop.second; }
    void end() {
      stop.second = {};
      taken.notify_all();
    }
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace gwatt::app

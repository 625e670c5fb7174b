#include "features/exporter/history_thread.hpp"

#include "lib/model/error.hpp"
#include "lib/os/background.hpp"

namespace gwatt::app {

HistoryThread::HistoryThread(HistoryOptions options, Value interval, bool waits_for_disk)
    : directory_(options.directory), waits_for_disk_(waits_for_disk) {
  const auto writer = std::make_shared<HistoryWriter>(std::move(options), std::move(interval));
  if (!os::run_in_background([shared = shared_, writer] { shared->write_all(*writer); }))
    throw Error(Failure::failed, "cannot start a thread. Raise `ulimit -u`");
}

void HistoryThread::add(Tick tick) {
  constexpr std::size_t max_waiting = 120;
  std::unique_lock lock(shared_->mutex);
  const auto has_room = [&] { return shared_->waiting.size() < max_waiting; };
  if (waits_for_disk_) shared_->changed.wait(lock, has_room);
  if (has_room()) {
    shared_->waiting.push_back(std::move(tick));
  } else {
    shared_->problem = "writing to " + directory_ + " has stalled. Check its disk";
  }
  shared_->changed.notify_all();
}

std::string HistoryThread::problem() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->problem;
}

void HistoryThread::drain() const {
  std::unique_lock lock(shared_->mutex);
  shared_->changed.wait(lock, [&] { return shared_->waiting.empty(); });
}

void HistoryThread::Shared::write_all(HistoryWriter& writer) {
  std::unique_lock lock(mutex);
  while (true) {
    changed.wait(lock, [&] { return !waiting.empty(); });
    Tick tick = std::move(waiting.front());
    lock.unlock();
    std::string cause;
    try {
      writer.add(std::move(tick));
    } catch (const std::exception& error) {
      cause = error.what();
    }
    lock.lock();
    problem = std::move(cause);
    waiting.pop_front();
    changed.notify_all();
  }
}

}  // namespace gwatt::app

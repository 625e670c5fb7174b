#include <future>

#include "features/cluster/hosts/cluster_fetcher.hpp"
#include "features/top/readers/shared_state.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration grace = 3s, max_wait = 30s;

class ClusterReader {
 public:
  ClusterReader(SharedState& state, const PrometheusServer& server)
      : state_(state), overview_(server) {}

  void run() {
    while (!state_.should_stop) {
      // The server is left alone for at least as long as it has worked.
      const os::Instant due =
          started_ + std::max(os::from_seconds(state_.playback.interval), 2 * took_);
      const bool is_paused = state_.playback.paused && state_.cluster;
      expect_reading(due, is_paused);
      if (state_.cluster && state_.wanted_host != host_read_) {
        attempt(&ClusterReader::read_host);
      } else if (is_paused) {
        state_.changed.wait(lock_);
      } else if (os::Clock::now() < due) {
        state_.changed.wait_until(lock_, due);
      } else {
        started_ = os::Clock::now();
        attempt(&ClusterReader::read_cluster);
        took_ = is_failing_ ? os::Duration() : os::Clock::now() - started_;
      }
    }
  }

 private:
  void expect_reading(os::Instant due, bool is_paused) {
    if (is_failing_ || !state_.cluster) return;
    const os::Instant latest = started_ + os::from_seconds(state_.playback.interval) + max_wait;
    state_.overdue_at = std::min(std::max(due, os::Clock::now()) + 2 * took_ + grace, latest);
    if (is_paused) state_.overdue_at.reset();
  }

  // Only a failure of the first reading is final.
  void attempt(void (ClusterReader::*read)()) {
    try {
      (this->*read)();
    } catch (const Error& error) {
      if (!lock_) lock_.lock();
      if (!state_.cluster) throw;
      is_failing_ = true;
      state_.overdue_at = os::Clock::now();
      state_.set_notices({error.what()});
    }
  }

  void read_cluster() {
    const std::string host = state_.wanted_host;
    lock_.unlock();
    auto cluster = std::make_shared<const Cluster>(overview_.read(DetailLevel::minimal));
    MachineHistory history = history_of(*cluster, host);
    lock_.lock();
    if (state_.playback.paused && state_.cluster) return;
    is_failing_ = false;
    state_.cluster = std::move(cluster);
    state_.read_at = started_;
    show(host, std::move(history));
    state_.set_notices(state_.cluster->notices);
  }

  void read_host() {
    const std::string host = host_read_ = state_.wanted_host;
    if (host.empty()) return;
    const std::shared_ptr<const Cluster> cluster = state_.cluster;
    lock_.unlock();
    MachineHistory history = history_of(*cluster, host);
    lock_.lock();
    show(host, std::move(history));
    state_.wake_screen();
  }

  MachineHistory history_of(const Cluster& cluster, const std::string& host) {
    MachineHistory history(false);
    if (host.empty()) return history;
    for (Tick& tick : overview_.history_of(cluster, host)) history.add(std::move(tick));
    return history;
  }

  void show(const std::string& host, MachineHistory history) {
    host_read_ = state_.history_host = host;
    state_.history = std::move(history);
  }

  SharedState& state_;
  ClusterFetcher overview_;
  std::unique_lock<std::mutex> lock_{state_.mutex};
  std::string host_read_;
  os::Instant started_ = os::Instant::min();
  os::Duration took_{};
  bool is_failing_ = false;
};

}  // namespace

void read_cluster(SharedState& state, const ReadingOptions& options) {
  // OpenSSL tidies up as a thread ends and again as the process does, so this one is joined.
  std::async(std::launch::async, [&] {
    if (options.server) ClusterReader(state, *options.server).run();
  }).get();
}

}  // namespace gwatt::app

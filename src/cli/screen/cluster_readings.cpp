#include <future>

#include "cli/screen/stage.hpp"
#include "fleet/cluster/overview.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration grace = 3s, most_patience = 30s;

class ClusterReader {
 public:
  ClusterReader(Stage& stage, const fleet::Server& server) : stage_(stage), overview_(server) {}

  void run() {
    while (!stage_.should_stop) {
      // The server is left alone for at least as long as it has worked.
      const os::Instant due =
          started_ + std::max(os::from_seconds(stage_.playback.interval), 2 * took_);
      const bool is_paused = stage_.playback.paused && stage_.cluster;
      expect_reading(due, is_paused);
      if (stage_.cluster && stage_.wanted_host != host_read_) {
        attempt(&ClusterReader::read_host);
      } else if (is_paused) {
        stage_.changed.wait(lock_);
      } else if (os::Clock::now() < due) {
        stage_.changed.wait_until(lock_, due);
      } else {
        started_ = os::Clock::now();
        attempt(&ClusterReader::read_cluster);
        took_ = is_failing_ ? os::Duration() : os::Clock::now() - started_;
      }
    }
  }

 private:
  void expect_reading(os::Instant due, bool is_paused) {
    if (is_failing_ || !stage_.cluster) return;
    const os::Instant latest =
        started_ + os::from_seconds(stage_.playback.interval) + most_patience;
    stage_.overdue_at = std::min(std::max(due, os::Clock::now()) + 2 * took_ + grace, latest);
    if (is_paused) stage_.overdue_at.reset();
  }

  // Only a failure of the first reading is final.
  void attempt(void (ClusterReader::*read)()) {
    try {
      (this->*read)();
    } catch (const Error& error) {
      if (!lock_) lock_.lock();
      if (!stage_.cluster) throw;
      is_failing_ = true;
      stage_.overdue_at = os::Clock::now();
      stage_.announce({error.what()});
    }
  }

  void read_cluster() {
    const std::string host = stage_.wanted_host;
    lock_.unlock();
    auto cluster = std::make_shared<const analysis::Cluster>(overview_.read(fleet::Depth::glance));
    analysis::Activity activity;
    if (!host.empty()) activity = overview_.activity_of(*cluster, host);
    lock_.lock();
    if (stage_.playback.paused && stage_.cluster) return;
    is_failing_ = false;
    stage_.cluster = std::move(cluster);
    stage_.read_at = started_;
    show(host, std::move(activity));
    stage_.announce(stage_.cluster->notices);
  }

  void read_host() {
    const std::string host = host_read_ = stage_.wanted_host;
    if (host.empty()) return;
    const std::shared_ptr<const analysis::Cluster> cluster = stage_.cluster;
    lock_.unlock();
    analysis::Activity activity = overview_.activity_of(*cluster, host);
    lock_.lock();
    show(host, std::move(activity));
    stage_.ring();
  }

  void show(const std::string& host, analysis::Activity activity) {
    host_read_ = stage_.activity_host = host;
    stage_.activity = std::move(activity);
  }

  Stage& stage_;
  fleet::Overview overview_;
  std::unique_lock<std::mutex> lock_{stage_.mutex};
  std::string host_read_;
  os::Instant started_ = os::Instant::min();
  os::Duration took_{};
  bool is_failing_ = false;
};

}  // namespace

void read_cluster(Stage& stage, const ReadingOptions& options) {
  // OpenSSL tidies up as a thread ends and again as the process does, so this one is joined.
  std::async(std::launch::async, [&] {
    if (options.server) ClusterReader(stage, *options.server).run();
  }).get();
}

}  // namespace gwatt::cli

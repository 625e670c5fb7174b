// The live screen's reader for --hosts.
#include "features/top/readers/shared_state.hpp"
#include "features/top/readers/watched_hosts.hpp"

namespace gwatt::app {
namespace {

// Keys are looked for this often. The screen is renewed that often too, until all hosts are in.
constexpr os::Duration key_interval = 100ms;
constexpr os::Duration time_to_connect = 3s, max_frame_interval = 2s;
// A new interval needs a new login on every host, and the user may not have finished choosing.
constexpr os::Duration time_to_choose = 1500ms;

class HostsReader {
 public:
  HostsReader(const SourceOptions& source, double interval)
      : source_(source), hosts_(source.hosts), wanted_interval_(interval) {
    connect();
  }

  void set_interval(double seconds) {
    if (std::exchange(wanted_interval_, seconds) != seconds) chosen_at_ = os::Clock::now();
    if (seconds != interval_ && os::Clock::now() > chosen_at_ + time_to_choose) connect();
  }

  void read_for(os::Duration time) {
    const os::Instant until = os::Clock::now() + time;
    while (auto news = os::Clock::now() < until ? stream_->next(until) : std::nullopt) {
      hosts_.add(std::move(*news));
      has_news_ = true;
    }
  }

  /// Returns null if no new one is due.
  std::shared_ptr<const Cluster> take_cluster() {
    const os::Instant now = os::Clock::now();
    const bool is_starting = !std::exchange(had_heard_from_all_, hosts_.has_heard_from_all()) &&
                             (had_heard_from_all_ || now < begun_ + time_to_connect);
    const os::Instant due = shown_at_ + std::min(os::from_seconds(interval_), max_frame_interval);
    if (!has_news_ || (!is_starting && now < due)) return nullptr;
    shown_at_ = now;
    has_news_ = false;
    return std::make_shared<const Cluster>(hosts_.cluster());
  }

  [[nodiscard]] const WatchedHosts& hosts() const { return hosts_; }

 private:
  void connect() {
    stream_.reset();
    stream_ = std::make_unique<HostStream>(source_, os::from_seconds(interval_ = wanted_interval_));
  }

  const SourceOptions& source_;
  WatchedHosts hosts_;
  std::unique_ptr<HostStream> stream_;
  double wanted_interval_, interval_ = 0;
  os::Instant begun_ = os::Clock::now(), shown_at_, chosen_at_;
  bool has_news_ = true, had_heard_from_all_ = false;
};

}  // namespace

void read_hosts(SharedState& state, const ReadingOptions& options) {
  std::unique_lock lock(state.mutex);
  state.overdue_at.reset();
  HostsReader reader(options.source, state.playback.interval);
  while (!state.should_stop) {
    const double interval = state.playback.interval;
    const std::string wanted = state.wanted_host;
    const bool wants_other_host = wanted != state.history_host;
    const bool is_paused = state.playback.paused && state.cluster;
    lock.unlock();
    reader.set_interval(interval);
    if (!wants_other_host) reader.read_for(key_interval);
    const std::shared_ptr<const Cluster> cluster = is_paused ? nullptr : reader.take_cluster();
    const bool has_changed = cluster || wants_other_host;
    MachineHistory history = reader.hosts().history_of(has_changed ? wanted : "");
    lock.lock();
    if (!has_changed) continue;
    if (cluster) state.cluster = cluster;
    state.history = std::move(history);
    state.history_host = wanted;
    state.read_at = os::Clock::now();
    state.wake_screen();
  }
  lock.unlock();
}

}  // namespace gwatt::app

// The live screen's reader for --hosts.
#include "features/top/readers/shared_state.hpp"
#include "features/top/readers/watched_hosts.hpp"

namespace gwatt::app {
namespace {

// Keys are looked for this often. The screen is renewed that often too, until all hosts are in.
constexpr os::Duration key_interval = 100ms;
constexpr os::Duration time_to_connect = 3s;

}  // namespace

void read_hosts(SharedState& state, const ReadingOptions& options) {
  WatchedHosts hosts(options.source.hosts);
  std::optional<HostStream> stream;
  double interval = 0;
  const os::Instant begun = os::Clock::now();
  os::Instant shown_at;
  bool has_news = true, had_heard_from_all = false;
  std::unique_lock lock(state.mutex);
  state.overdue_at.reset();
  while (!state.should_stop) {
    const bool has_new_interval = std::exchange(interval, state.playback.interval) != interval;
    const std::string wanted = state.wanted_host;
    const bool wants_other_host = wanted != state.history_host;
    const bool is_paused = state.playback.paused && state.cluster;
    lock.unlock();
    if (has_new_interval || !stream) stream.emplace(options.source, os::from_seconds(interval));
    const os::Instant until = os::Clock::now() + (wants_other_host ? 0ms : key_interval);
    while (auto news = os::Clock::now() < until ? stream->next(until) : std::nullopt) {
      hosts.add(std::move(*news));
      has_news = true;
    }
    const os::Instant now = os::Clock::now();
    const bool is_starting = !std::exchange(had_heard_from_all, hosts.has_heard_from_all()) &&
                             (had_heard_from_all || now < begun + time_to_connect);
    const bool is_due =
        has_news && !is_paused &&
        (is_starting || now >= shown_at + os::from_seconds(std::min(interval, 2.0)));
    const auto cluster = is_due ? std::make_shared<const Cluster>(hosts.cluster()) : nullptr;
    MachineHistory history =
        is_due || wants_other_host ? hosts.history_of(wanted) : MachineHistory();
    lock.lock();
    if (!is_due && !wants_other_host) continue;
    if (is_due) state.cluster = cluster, shown_at = now, has_news = false;
    state.history = std::move(history);
    state.history_host = wanted;
    state.read_at = now;
    state.wake_screen();
  }
  lock.unlock();
}

}  // namespace gwatt::app

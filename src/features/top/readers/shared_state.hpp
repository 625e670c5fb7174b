// The state that the reading threads share with the thread that draws, and those threads'
// functions.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "features/cluster/hosts/cluster.hpp"
#include "features/cluster/prometheus/prometheus.hpp"
#include "features/top/state/machine_history.hpp"
#include "features/top/state/scene.hpp"
#include "lib/os/file.hpp"
#include "lib/os/steady_condition.hpp"
#include "pipeline/origins/time_index.hpp"

namespace gwatt::app {

/// The mutex guards every member, and is never held during a reading. So keys answer whatever the
/// driver or the pipe does.
struct SharedState {
  SharedState();

  std::mutex mutex;
  os::SteadyCondition changed;  ///< Either side has changed something that the other waits for.
  os::Descriptor wake_fd;       ///< Readable when there is something new to draw.

  MachineHistory history;
  /// The live readings go here while `history` is of the past.
  std::optional<MachineHistory> present;
  std::uint64_t visit = 0;  ///< Changes with each return to the present, which ends the replay.
  std::optional<TimeIndex> index;  ///< Of the file that is replayed, once that is known.
  std::shared_ptr<const Cluster> cluster;
  std::string history_host;  ///< In a cluster, the instance that `history` is of.
  Playback playback;
  os::Instant read_at = os::Clock::now();
  std::optional<os::Instant> overdue_at;
  std::vector<std::string> warnings;  ///< The newest few. They stay, unlike a reading's notices.
  std::exception_ptr failure;

  bool wants_every_field = false;
  std::string wanted_host;
  bool should_stop = false;
  int running_threads = 0;

  /// REQUIRES, for these five: `mutex` is held.
  [[nodiscard]] bool is_empty() const { return history.is_empty() && !cluster; }
  void show(Tick tick, std::vector<std::string> notices);
  void set_notices(std::vector<std::string> notices);
  void fail(const std::exception& error);
  void wake_screen();

  /// Returns a Warn that shows an origin's warnings on the screen. That takes the mutex itself.
  [[nodiscard]] Warn warning_handler();
};

/// Runs the work in a thread that may outlive its caller. What it throws becomes the failure.
void start_thread(const std::shared_ptr<SharedState>& state,
                  std::function<void(SharedState&)> work);

struct ReadingOptions {
  SourceOptions source;
  std::optional<double> interval;  ///< As it was given.
  bool reads_profiling_counters = true;
  std::optional<PrometheusServer> server = {};

  [[nodiscard]] bool is_cluster() const { return server || !source.hosts.empty(); }
};

// Each of these runs until `should_stop` is set.

void read_machine(SharedState& state, const ReadingOptions& options);
void read_cluster(SharedState& state, const ReadingOptions& options);
void read_hosts(SharedState& state, const ReadingOptions& options);
void replay_file(SharedState& state, const ReadingOptions& options);
/// These two also end with their input.
void measure_file(SharedState& state, const ReadingOptions& options);
void follow_pipe(SharedState& state, const ReadingOptions& options);

/// Turns the live screen into a paused replay of the history that `index` is of, at its end.
/// REQUIRES, for both: `mutex` is held.
void leave_present(SharedState& state, const TimeIndex& index);
void return_to_present(SharedState& state);

/// Replays the history each time that the screen has left the present.
void replay_history(SharedState& state, const ReadingOptions& options);

}  // namespace gwatt::app

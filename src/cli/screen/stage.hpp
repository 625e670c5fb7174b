// Where the thread that takes readings meets the one that draws them.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "cli/feed.hpp"
#include "fleet/cluster/prometheus.hpp"
#include "lib/os/file.hpp"
#include "lib/os/steady_condition.hpp"
#include "views/layout/scene.hpp"

namespace gwatt::cli {

/// The mutex guards every member, and is never held during a reading. So keys answer whatever the
/// driver or the pipe does.
struct Stage {
  Stage();

  std::mutex mutex;
  os::SteadyCondition changed;  ///< Either side has changed something that the other waits for.
  os::Descriptor doorbell;      ///< Readable when there is something new to draw.

  analysis::Activity activity;
  std::shared_ptr<const analysis::Cluster> cluster;
  std::string activity_host;  ///< In a cluster, the instance that the activity is of.
  views::screen::Playback playback;
  os::Instant read_at = os::Clock::now();
  std::optional<os::Instant> overdue_at;
  std::vector<std::string> warnings;  ///< The newest few. They stay, unlike a reading's notices.
  std::exception_ptr failure;

  bool wants_every_field = false;
  std::string wanted_host;
  bool should_stop = false;
  int running_threads = 0;

  /// Ask of the caller that it holds the mutex.
  [[nodiscard]] bool is_empty() const { return activity.is_empty() && !cluster; }
  void show(analysis::Reading reading, std::vector<std::string> notices);
  void announce(std::vector<std::string> notices);
  void fail(const std::exception& error);
  void ring();

  /// For a Feed. It takes the mutex itself.
  [[nodiscard]] Warn warner();
};

/// Runs the work in a thread that may outlive its caller. What it throws becomes the failure.
void start_thread(const std::shared_ptr<Stage>& stage, std::function<void(Stage&)> work);

struct ReadingOptions {
  SourceOptions source;
  std::optional<double> interval;  ///< As it was given.
  bool reads_profiling_counters = true;
  std::optional<fleet::Server> server = {};
};

// Each runs until the stage asks it to stop.

void read_machine(Stage& stage, const ReadingOptions& options);
void read_cluster(Stage& stage, const ReadingOptions& options);
void replay_file(Stage& stage, const ReadingOptions& options);
/// These two also end with their input.
void measure_file(Stage& stage, const ReadingOptions& options);
void follow_pipe(Stage& stage, const ReadingOptions& options);

}  // namespace gwatt::cli

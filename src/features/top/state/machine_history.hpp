// What the live screen knows: the newest snapshot, and what has led up to it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "features/report/summary.hpp"
#include "features/run/launcher.hpp"
#include "features/top/state/trend.hpp"
#include "lib/energy/tick_energy.hpp"
#include "pipeline/progress/hang_watch.hpp"
#include "pipeline/progress/running_jobs.hpp"

namespace gwatt::app {

/// What the screen has seen of one process on one GPU.
struct WatchedProcess {
  using Key = std::tuple<unsigned, double, double>;  ///< The PID, and its MIG instance.

  Key key;
  std::uint64_t serial = 0;  ///< A later process with the same PID has another.
  double last_seen = 0;
  Trends trends{240};
  Value power;                     ///< Its share of the GPU's.
  Value energy = Reason::pending;  ///< Its share, while it was watched.
  bool energy_has_gaps = false;
  std::optional<double> idle_since;
  bool was_seen_busy = false;
};

/// What the screen has seen of one GPU.
struct WatchedGpu {
  static constexpr std::size_t history = 600;

  Trends trends{history};
  Value energy = Reason::pending;  ///< While it was watched.
  double seconds = 0;              ///< The time that the energy covers.
  energy::TickEnergy tick_energy;
  /// In the order of the snapshot's processes. They are kept while the GPU cannot list them.
  std::vector<WatchedProcess> processes;
};

/// The sink behind the live screen. Its memory does not grow with time.
class MachineHistory : public Sink {
 public:
  struct Xid {
    XidEvent event;
    double seen_at = 0;  ///< On the readings' clock.
  };

  /// `tells_energy` is false for ticks that are too far apart for it, as a cluster's are.
  explicit MachineHistory(bool tells_energy = true) : tells_energy_(tells_energy) {}

  void add(Tick tick) override;

  /// The holders of `gwatt pick`'s reservations, by the name that is reserved.
  std::map<std::string, std::string> reservations;

  [[nodiscard]] bool is_empty() const { return times_.empty(); }
  [[nodiscard]] const Tick& newest() const { return newest_; }
  [[nodiscard]] const Snapshot& snapshot() const { return newest_.snapshot; }
  /// The seconds that so many of the newest readings span.
  [[nodiscard]] double span_of(std::size_t readings) const;

  /// REQUIRES: the GPU is one of the newest snapshot's.
  [[nodiscard]] const WatchedGpu& track_of(const Gpu& gpu) const { return gpus_.at(gpu.index()); }

  /// The GPUs as one: the mean utilisation, the memory and the power of those that have each.
  [[nodiscard]] const Gpu& total() const { return total_; }
  [[nodiscard]] const Trends& total_trends() const { return total_trends_; }

  /// Null for a process without metrics.
  [[nodiscard]] const JobRates* program_of(unsigned pid) const { return programs_.job_of(pid); }

  [[nodiscard]] std::vector<Hang> hangs() const { return hangs_.current(); }

  /// The most processes that any of the newest readings had.
  [[nodiscard]] double max_process_count() const { return process_counts_.peak(); }

  /// Who has reserved the GPU with `gwatt pick`; empty if nobody.
  [[nodiscard]] std::string holder_of(const Gpu& gpu) const;
  [[nodiscard]] std::string holder_of(const MigInstance& instance) const;

  /// The newest hundred, the oldest first.
  [[nodiscard]] const std::deque<Xid>& xids() const { return xids_; }

 private:
  void mark_gap();
  void add_gpu(const Gpu& gpu, WatchedGpu& track, std::optional<double> seconds);
  void match_processes(const Gpu& gpu, WatchedGpu& track);
  void add_total();
  [[nodiscard]] std::optional<GpuJob> job_on(const Gpu& gpu) const;

  bool tells_energy_;
  Tick newest_;
  std::deque<double> times_;
  double programs_read_at_ = 0;
  std::map<int, WatchedGpu> gpus_;
  std::uint64_t last_serial_ = 0;
  Gpu total_;
  Trends total_trends_{WatchedGpu::history};
  Trend process_counts_{WatchedGpu::history};
  RunningJobs programs_;
  HangWatch hangs_;
  std::deque<Xid> xids_;
};

}  // namespace gwatt::app

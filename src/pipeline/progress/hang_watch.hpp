// Finds jobs that hang: their GPUs are fully busy at low power, and nothing advances. A kernel that
// spins while it waits for another rank looks like that. docs/reference/run.md has the thresholds.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

struct Hang {
  double since = 0, seconds = 0;
  std::vector<int> waiting;  ///< These GPUs are fully busy at low power.
  double watts = 0;          ///< This is their mean power.
  bool has_counters = false;
  std::vector<int> differing;  ///< These are the job's other GPUs.
  std::string difference;      ///< Describes the first of those, as in `0% busy at 70 W`.
  bool has_resumed = false;

  /// Returns the evidence, as sentences.
  [[nodiscard]] std::string in_words() const;
};

/// The job that a GPU works for.
struct GpuJob {
  std::string id;
  std::optional<double> progress = {};  ///< This changes whenever one of its counters does.
};

/// Returns the job of a GPU of which no counters are known, or nothing if the GPU has no process.
/// Ranks are known by their Slurm job, or else by their user and command.
std::optional<GpuJob> job_without_counters(const Gpu& gpu);

class HangWatch {
 public:
  using JobOfGpu = std::function<std::optional<GpuJob>(const Gpu&)>;

  void add(double time, bool follows_gap, const std::vector<Gpu>& gpus, const JobOfGpu& job_of);

  /// Returns the hangs that last at the newest tick.
  [[nodiscard]] std::vector<Hang> current() const;

  /// Returns the longest hang so far. One after which the job went on, or succeeded, counts only if
  /// it was long, since ranks also wait like that while one of them evaluates or writes a
  /// checkpoint.
  [[nodiscard]] std::optional<Hang> longest(bool has_succeeded) const;

 private:
  struct GpuTrack {
    double member_at = 0;
    double peak_watts = 0;
    std::optional<double> waiting_since;
    double min_watts = 0, max_watts = 0;  ///< These are of the time since then.
  };

  struct JobTrack {
    std::map<int, GpuTrack> gpus;
    std::optional<double> progress, progress_at;
    std::deque<double>
        waits;  ///< These are the last few times between two changes of the progress.
    std::optional<double>
        step_seconds;          ///< This is the longest of those but for one, which may be a pause.
    std::optional<Hang> hang;  ///< The job has done no work since this one.
    bool is_hanging = false;
  };

  static bool note_progress(JobTrack& job, double time, std::optional<double> progress);
  static void note_gpu(GpuTrack& track, const Gpu& gpu, double time, bool has_counters);
  static std::optional<Hang> judge(const JobTrack& job, double time, const std::vector<Gpu>& gpus);
  void update_hang(JobTrack& job, double time, const std::vector<Gpu>& gpus);
  void end_hang(JobTrack& job, bool has_resumed);

  std::map<std::string, JobTrack> jobs_;
  std::optional<Hang> longest_past_;
};

}  // namespace gwatt::app

// Accumulates one GPU's statistics for a summary and its findings, tick by tick.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "features/report/periods.hpp"
#include "features/report/summary.hpp"
#include "lib/energy/shares.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

/// Memory counts as nearly full from this share on.
inline constexpr double full_memory = 0.95;

/// Returns the used memory, or `error` if that is far more than the GPU has.
Value plausible_memory(const Gpu& gpu);

/// A mean in which each value counts for the seconds that it stands for.
class TimeWeightedMean {
 public:
  void add(const Value& value, double seconds);
  void add(const TimeWeightedMean& other);

  [[nodiscard]] Value value() const { return seconds_ > 0 ? integral_ / seconds_ : latest_; }
  [[nodiscard]] double value_or(double fallback) const { return value().number_or(fallback); }
  [[nodiscard]] double seconds() const { return seconds_; }
  [[nodiscard]] double integral() const { return integral_; }

 private:
  double integral_ = 0;
  double seconds_ = 0;
  Value latest_;  ///< This is the result if no time has passed, or nothing could be read.
};

/// The share of the time in which something holds, and when it first did.
class TimeShare : public TimeWeightedMean {
 public:
  /// Time in which the underlying `reading` is absent counts neither way.
  void note(const Value& reading, bool holds, const SampleWeight& weight);
  void add(const TimeShare& later);

  [[nodiscard]] const std::optional<double>& first_time() const { return first_time_; }

 private:
  std::optional<double> first_time_;
};

/// The highest reading inside the periods or, if none is inside, next to them.
class PeakValue {
 public:
  void add(const Value& value, const SampleWeight& weight);
  [[nodiscard]] Value value() const { return inside_.present() ? inside_ : beside_; }

 private:
  Value inside_, beside_;
};

/// How busy a GPU was over some time, and whether the CPU held it back.
struct WorkProfile {
  TimeWeightedMean gpu_util;
  // Both of these hold only while the GPU is mostly idle.
  TimeShare starved;         ///< The job itself saturates a CPU core, or most of the host.
  TimeShare host_saturated;  ///< The host is saturated, and not by the job as far as is known.

  void add(const WorkProfile& other) {
    gpu_util.add(other.gpu_util);
    starved.add(other.starved);
    host_saturated.add(other.host_saturated);
  }
};

/// What one tick says about the job.
struct JobTick {
  const Progress& progress;
  Value cpu_util;  ///< This sums all of the job's processes, with 100 for each CPU.
};

struct XidRecord {
  std::size_t count = 0;
  double first_time = 0;
};

/// All that a summary and its findings keep of one GPU, in constant memory.
struct GpuHistory {
  void add(const GpuSample& sample, const SampleWeight& weight);

  /// `job` is null outside a run.
  void add(const Gpu& gpu, const Host& host, const JobTick* job, const SampleWeight& weight);

  void note_next_run() {
    has_worked_ = false;
    since_last_work_ = {};
  }

  [[nodiscard]] bool has_failed() const { return lost.first_time() || stalled.first_time(); }

  [[nodiscard]] GpuSummary summary() const;

  Value name, uuid, mem_total, clock_max, power_limit;
  PeakValue power, memory, own_memory, temp;
  TimeWeightedMean gpu_util;
  std::array<TimeWeightedMean, averaged_fields.size()> means;
  std::size_t bad_power_readings = 0;  ///< These failed, or cannot be true.
  TimeShare idle, working, throttled, too_hot, power_capped, hardware_slowdown, clock_set,
      memory_full;
  TimeShare stalled, lost;
  TimeShare shared_with_other_user, shared_with_own_user;

  WorkProfile active;  ///< This leaves out a program's start, its end and its long pauses.
  TimeWeightedMean busy_clock, capped_clock, free_clock, busy_tensor_activity;
  TimeShare idle_while_held;
  double max_idle_seconds = 0;
  double max_idle_start = 0;
  Value memory_held_idle;
  std::string holder;      ///< Describes the process that holds the most memory.
  std::string owner;       ///< Names that process's job or user, if known.
  std::string other_user;  ///< Describes a process of another user.
  std::string other_job;   ///< Describes a process of the same user outside the job.

  double overcurrent_events = 0;  ///< Only a Jetson counts these.
  double first_overcurrent = 0;

  bool had_own_process = false;
  bool has_shared_memory = false;
  std::map<std::uint64_t, XidRecord> xids;
  /// This is its first failing verdict that the state did not show, and the time of that.
  std::optional<HealthReason> failure;
  double failed_at = 0;
  energy::ShareAccumulator shares;

 private:
  void add_work(const Gpu& gpu, const Host& host, const JobTick* job, const SampleWeight& weight);
  void add_idle_holding(const Gpu& gpu, const JobPids* job, const SampleWeight& weight);
  void add_users(const Gpu& gpu, const JobPids* job, const SampleWeight& weight);

  WorkProfile since_last_work_;
  bool has_worked_ = false;
  double idle_seconds_ = 0;
  std::optional<double> overcurrent_count_;
};

}  // namespace gwatt::app

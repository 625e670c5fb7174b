// What a summary keeps of one GPU while the ticks go by.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "features/report/periods.hpp"
#include "features/report/summary.hpp"
#include "lib/energy/shares.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

/// `error` for far more than the GPU has.
Value credible_memory(const Gpu& gpu);

/// A mean over time.
class Mean {
 public:
  void add(const Value& value, double seconds);
  void add(const Mean& other);

  [[nodiscard]] Value value() const;
  [[nodiscard]] double or_else(double fallback) const { return value().number_or(fallback); }
  [[nodiscard]] double seconds() const { return seconds_; }
  [[nodiscard]] double integral() const { return integral_; }

 private:
  double integral_ = 0;
  double seconds_ = 0;
  Value latest_;  ///< For when no time has passed, or nothing could be read.
};

/// The share of the time in which something holds, and when it first did.
class Condition : public Mean {
 public:
  /// Nothing is known of it while the reading behind it is absent.
  void note(const Value& reading, bool holds, const SampleWeight& weight);
  void add(const Condition& later);

  [[nodiscard]] const std::optional<double>& first_time() const { return first_time_; }

 private:
  std::optional<double> first_time_;
};

/// The highest reading inside the periods; if none falls inside, of those next to them.
class Peak {
 public:
  void add(const Value& value, const SampleWeight& weight);
  [[nodiscard]] Value value() const { return inside_.present() ? inside_ : beside_; }

 private:
  Value inside_, beside_;
};

/// What a GPU's work and the CPU behind it looked like over some time.
struct Work {
  Mean gpu_util;
  // In each the GPU is mostly idle.
  Condition starved;  ///< The job itself saturates a CPU core, or most of the host.
  Condition crowded;  ///< The host is saturated, and not by the job as far as is known.

  void add(const Work& other) {
    gpu_util.add(other.gpu_util);
    starved.add(other.starved);
    crowded.add(other.crowded);
  }
};

/// What a tick tells of the job.
struct JobTick {
  const Progress& progress;
  Value cpu_util;  ///< Of all its processes, with 100 for each CPU.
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
  Peak power, memory, own_memory, temp;
  Mean gpu_util;
  Condition idle, working, throttled, too_hot, power_capped, braked, clock_set, memory_full;
  Condition stalled, lost;
  Condition shared_with_stranger, shared_with_own_user;

  Work active;  ///< Without a program's start and end, and its long pauses.
  Mean busy_clock, capped_clock, free_clock, busy_tensor_activity;
  Condition idle_while_held;
  double longest_idle_hold = 0;
  double longest_idle_hold_began = 0;
  Value memory_held_idle;
  std::string holder;     ///< The process with the most memory, in words.
  std::string owner;      ///< Its job or its user, where known.
  std::string stranger;   ///< Another user's process, in words.
  std::string other_job;  ///< A process of the same user that is not the job's, in words.

  double overcurrent_events = 0;  ///< A Jetson's.
  double first_overcurrent = 0;

  bool had_own_process = false;
  bool has_shared_memory = false;
  std::map<std::uint64_t, XidRecord> xids;
  energy::ShareAccumulator shares;

 private:
  void add_work(const Gpu& gpu, const Host& host, const JobTick* job, const SampleWeight& weight);
  void add_holding(const Gpu& gpu, const JobPids* job, const SampleWeight& weight);
  void add_users(const Gpu& gpu, const JobPids* job, const SampleWeight& weight);

  Work since_last_work_;
  bool has_worked_ = false;
  double idle_hold_ = 0;
  std::optional<double> overcurrent_count_;
};

}  // namespace gwatt::app

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "analysis/periods.hpp"
#include "analysis/summary.hpp"
#include "model/snapshot.hpp"

namespace gwatt::analysis {

/// `error` for far more than the GPU has.
Value credible_memory(const Gpu& gpu);

/// A mean over time.
class Mean {
 public:
  void add(const Value& value, double seconds);
  void add(const Mean& other);

  [[nodiscard]] Value value() const;
  [[nodiscard]] double or_else(double fallback) const {
    return value().number().value_or(fallback);
  }
  [[nodiscard]] double seconds() const { return seconds_; }
  [[nodiscard]] double integral() const { return integral_; }

 private:
  double integral_ = 0;
  double seconds_ = 0;
  Value latest_;  ///< For when no time has passed, or nothing could be read.
};

/// The highest reading inside the periods; if none falls inside, of those next to them.
class Peak {
 public:
  void add(const Value& value, const Weight& weight);
  [[nodiscard]] Value value() const { return inside_.present() ? inside_ : beside_; }

 private:
  Value inside_, beside_;
};

/// What a GPU's work and the CPU behind it looked like over some time.
struct Work {
  Mean gpu_util;
  Mean starved;  ///< 1 while the GPU is mostly idle and a CPU core is saturated.

  void add(const Work& other) {
    gpu_util.add(other.gpu_util);
    starved.add(other.starved);
  }
};

/// All that a summary and its findings keep of one GPU, in constant memory.
struct GpuHistory {
  void add(const GpuSample& sample, const Weight& weight);

  /// `progress` is null outside a run.
  void add(const Gpu& gpu, const Host& host, const Progress* progress, const Weight& weight);

  /// For the first snapshot of a run, which is from before the command began.
  void note_start(const Gpu& gpu);

  void note_next_run() {
    has_worked_ = false;
    since_last_work_ = {};
  }

  [[nodiscard]] GpuSummary summary() const;

  Value name, uuid, mem_total, clock_max, power_limit;
  Peak power, memory, temp;
  Mean gpu_util;
  /// Each is 1 while it holds.
  Mean idle, throttled, too_hot, power_capped, braked, clock_set, shared_with_stranger;

  Work active;  ///< Without a program's start and end, and its long pauses.
  Mean busy_clock, capped_clock, free_clock, busy_tensor_activity;
  Mean idle_while_held;
  double longest_idle_hold = 0;
  Value memory_held_idle;
  std::string holder;    ///< The process with the most memory, in words.
  std::string owner;     ///< Its job or its user, where known.
  std::string stranger;  ///< Another user's process, in words.

  double overcurrent_events = 0;  ///< A Jetson's.

  bool was_listed = false;
  bool had_own_process = false;
  bool may_have_had_own_process = false;
  bool has_shared_memory = false;
  bool was_lost = false;
  std::map<std::uint64_t, std::size_t> xids;
  energy::ShareBook shares;

 private:
  void add_work(const Gpu& gpu, const Host& host, const Progress* progress, double seconds);
  void add_holding(const Gpu& gpu, double seconds);
  void add_users(const Gpu& gpu, const Progress* progress, double seconds);
  void add_ownership(const Gpu& gpu, const Progress& progress);

  Work since_last_work_;
  bool has_worked_ = false;
  double idle_hold_ = 0;
  std::set<unsigned> pids_at_start_;
  Value memory_at_start_;
  std::optional<double> overcurrent_count_;
};

}  // namespace gwatt::analysis

// Accumulates a command's CPU time and peak RAM over a summary's periods.
#pragma once

#include "features/report/gpu_history.hpp"
#include "features/report/periods.hpp"
#include "features/report/summary.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

class CommandHistory {
 public:
  /// Makes the next CPU time the baseline of a new run.
  void note_start() { last_time_.reset(); }

  /// The timeline's time 0 is `origin`.
  void add(const Progress& progress, const Periods& periods, Timeline& timeline, double origin) {
    const double time = std::max(progress.time, last_time_.value_or(progress.time));
    const std::optional<double> from = std::exchange(last_time_, time);
    const double seconds = time - from.value_or(time);
    double share = from && periods.contains_time(time) ? 1 : 0;
    if (seconds > 0) share = periods.overlap(time - seconds, time) / seconds;
    if (const auto total = progress.cpu_time.number()) {
      const double growth = std::max(*total - std::exchange(last_cpu_time_, *total), 0.0);
      cpu_time_ = cpu_time_.value_or(0) + growth * share;
      if (seconds > 0.1) cpu_util_ = 100 * growth / seconds;
      if (seconds > 0.1 && share > 0.5)
        timeline.add({ChartKind::cpu_util, std::nullopt, "job"}, time - seconds / 2 - origin,
                     cpu_util_);
    }
    if (share > 0) ram_.add(progress.ram_used, {.is_inside = periods.contains_time(time)});
    // At the exit, the figure is the run's peak.
    if (from && periods.contains_time(time) && time < periods.end())
      timeline.add({ChartKind::ram_used, std::nullopt, "job"}, time - origin, progress.ram_used);
  }

  /// Returns the command's CPU use between its last two readings, with 100 for each CPU.
  [[nodiscard]] const Value& cpu_util() const { return cpu_util_; }

  void fill(Summary& summary) const {
    if (cpu_time_) summary.cpu_time = rounded(*cpu_time_, 1000);
    summary.peak_ram_used = ram_.value();
  }

 private:
  std::optional<double> last_time_;
  double last_cpu_time_ = 0;
  std::optional<double> cpu_time_;
  Value cpu_util_;
  PeakValue ram_;
};

}  // namespace gwatt::app

#include "features/report/command_history.hpp"

namespace gwatt::app {

void CommandHistory::add(const Progress& progress, const Periods& periods) {
  const double time = std::max(progress.time, last_time_.value_or(progress.time));
  const std::optional<double> from = std::exchange(last_time_, time);
  const double seconds = time - from.value_or(time);
  double share = from && periods.include(time) ? 1 : 0;
  if (seconds > 0) share = periods.overlap(time - seconds, time) / seconds;
  if (const auto total = progress.cpu_time.number()) {
    const double growth = std::max(*total - std::exchange(last_cpu_time_, *total), 0.0);
    cpu_time_ = cpu_time_.value_or(0) + growth * share;
    if (seconds > 0.1) cpu_util_ = 100 * growth / seconds;
  }
  if (share > 0) ram_.add(progress.ram_used, {.is_inside = periods.include(time)});
}

void CommandHistory::fill(Summary& summary) const {
  if (cpu_time_) summary.cpu_time = rounded(*cpu_time_, 1000);
  summary.peak_ram_used = ram_.value();
}

}  // namespace gwatt::app

#include "lib/sources/host/cpu_load.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt {

Value CpuLoad::update(std::string_view line, std::size_t cpus) {
  const std::vector<std::string_view> columns = text::words(line);
  if (columns.size() < 5) return Reason::error;

  // The columns are user, nice, system, idle, iowait, irq, softirq and steal. The guest times after
  // them are already part of user.
  Ticks ticks;
  for (std::size_t column = 1; column < std::min<std::size_t>(columns.size(), 9); ++column) {
    const auto count = text::parse_integer<std::uint64_t>(columns[column]);
    if (!count) return Reason::error;
    (column == 4 || column == 5 ? ticks.idle : ticks.busy) += *count;
  }
  if (earlier_ && ticks.busy >= earlier_->busy) {
    const std::uint64_t busy = ticks.busy - earlier_->busy;
    const std::uint64_t idle = ticks.idle - std::min(ticks.idle, earlier_->idle);
    // The kernel counts in steps of 10 ms, so a shorter window would give only 0 or 100.
    if (busy + idle < 4 * cpus) return percent_;
    percent_ =
        std::round(1000.0 * static_cast<double>(busy) / static_cast<double>(busy + idle)) / 10;
  } else {
    percent_ = Reason::pending;
  }
  earlier_ = ticks;
  return percent_;
}

}  // namespace gwatt

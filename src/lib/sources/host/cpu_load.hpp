// Turns the CPU lines of /proc/stat into the share of time spent busy.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt {

/// Follows one line, which is that of one CPU or of all.
class CpuLoad {
 public:
  /// Returns the percentage since the last call, which is `pending` at first. `line` looks like
  /// `cpu3 10 0 5 85 0 0 0 0`, and sums up this many `cpus`.
  Value update(std::string_view line, std::size_t cpus);

 private:
  struct Ticks {
    std::uint64_t busy = 0;
    std::uint64_t idle = 0;
  };

  std::optional<Ticks> earlier_;
  Value percent_ = Reason::pending;
};

}  // namespace gwatt

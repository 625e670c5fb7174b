#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cli/feed.hpp"

namespace gwatt::cli {

/// DELAY and COUNT, as they were typed.
struct TickOptions {
  std::string delay = "1";
  std::optional<std::string> count;
};

/// Live snapshots on a steady grid, or a file's as fast as they come.
class Ticks {
 public:
  /// What live snapshots' times do when the wall clock steps: follow it, or go on as before.
  enum class Times : std::uint8_t { wall, steady };

  /// Throws Error on a wrong DELAY or COUNT.
  explicit Ticks(const TickOptions& options, Times times = Times::wall);

  [[nodiscard]] os::Duration delay() const { return delay_; }

  /// `watch_output` ends the waiting when the reader of standard output goes.
  void run(const SourceOptions& source, Query query, bool watch_output,
           const std::function<void(const Snapshot&)>& use) const;

 private:
  os::Duration delay_;
  std::uint64_t count_;
  Times times_;
};

}  // namespace gwatt::cli

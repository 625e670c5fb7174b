#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/model/snapshot.hpp"

namespace gwatt {

/// Puts the lines of `gwatt stat` together into ticks. A tick ends where the time changes or a GPU
/// comes again.
class StatTicks {
 public:
  /// Whether its line says which GPU it is.
  static bool is_named(const Gpu& gpu);

  /// False, and nothing is added, if the line begins another tick. Throws BadLine if lines of one
  /// time do not say which GPU is theirs.
  bool add(Snapshot line);

  [[nodiscard]] bool has_lines() const { return tick_.has_value(); }

  /// Whether it has lines, and no fewer GPUs than the tick before.
  [[nodiscard]] bool looks_whole() const { return tick_ && tick_->gpus.size() >= last_gpu_count_; }

  std::optional<Snapshot> take();

 private:
  double index_of(const Gpu& gpu);

  std::optional<Snapshot> tick_;
  std::size_t last_gpu_count_ = 0;
  Value last_time_;
  bool last_was_named_ = true;
  std::map<std::string, std::size_t> indices_;  ///< By UUID or address, in the order of coming.
};

}  // namespace gwatt

#pragma once

#include <optional>
#include <vector>

#include "lib/model/error.hpp"
#include "lib/monitor/selection.hpp"

namespace gwatt {

/// A selection among a file's snapshots, whose GPUs may come, go and change places.
class FileSelection {
 public:
  explicit FileSelection(const Selection& selection);

  /// Removes the other GPUs and their events. False if a named GPU is absent and no other is left.
  /// Throws Error if an entry matches several.
  bool filter(Snapshot& snapshot);

  /// Why an entry has matched nothing so far.
  [[nodiscard]] std::optional<Error> unmatched() const;

 private:
  struct Entry {
    Selection selection;
    std::optional<std::vector<int>> last_match;
    std::optional<Error> first_mismatch;
  };

  std::vector<Entry> entries_;
};

}  // namespace gwatt

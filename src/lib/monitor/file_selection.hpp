// Applies --gpu to the snapshots of a file, whose GPUs may appear, vanish and change places.
#pragma once

#include <optional>
#include <vector>

#include "lib/model/error.hpp"
#include "lib/monitor/selection.hpp"

namespace gwatt {

class FileSelection {
 public:
  explicit FileSelection(const GpuSelection& selection);

  /// Removes the unselected GPUs and their events. Returns false if a named GPU is absent and no
  /// other is left. Throws Error if an entry matches several GPUs.
  bool filter(Snapshot& snapshot);

  /// Returns the error of the first entry that has never matched a GPU.
  [[nodiscard]] std::optional<Error> unmatched() const;

 private:
  struct SelectionEntry {
    GpuSelection selection;
    std::optional<std::vector<int>> last_match;
    std::optional<Error> first_mismatch;
  };

  std::vector<SelectionEntry> entries_;
};

}  // namespace gwatt

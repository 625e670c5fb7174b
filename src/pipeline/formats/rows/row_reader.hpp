// The base of the readers of formats that have a header, and then a row for each GPU and time.
#pragma once

#include <map>

#include "pipeline/formats/rows/gpu_count.hpp"
#include "pipeline/formats/rows/row_scanner.hpp"

namespace gwatt::app::logs {

/// Finds out which GPU each row is of, and gathers rows into
/// snapshots.
class RowReader : public RowScanner {
 public:
  using RowScanner::RowScanner;

  std::optional<Tick> next() override;
  [[nodiscard]] std::optional<std::size_t> next_position() const override;

 private:
  void learn_identities();
  [[nodiscard]] bool begins_snapshot(const Row& row) const;
  int index_of(const Row& row);
  void add(Row& row, int index);
  std::optional<Tick> close();
  std::optional<Tick> finish();

  std::size_t gathered_header_ = 0;
  std::optional<GpuCount> unnamed_;  ///< This is set if the rows do not name their GPUs.
  bool uses_other_index_ = false;
  std::map<std::string, int> indices_;
  int gpus_seen_ = 0;
  std::optional<Tick> open_;
  std::optional<double> last_seconds_;
  std::size_t open_position_ = 0, open_line_ = 0, last_size_ = 0, max_size_ = 0, incomplete_ = 0;
  bool has_given_any_ = false;
};

}  // namespace gwatt::app::logs

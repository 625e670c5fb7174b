// The base of the readers of formats that have a header, and then a row for each GPU and time.
#pragma once

#include <map>

#include "pipeline/formats/rows/gpu_count.hpp"
#include "pipeline/formats/rows/index_column.hpp"
#include "pipeline/formats/rows/row_scanner.hpp"

namespace gwatt::app::logs {

/// Finds out which GPU each row is of, and gathers rows into snapshots.
class RowReader : public RowScanner {
 public:
  using RowScanner::RowScanner;

  std::optional<Tick> next() override;
  [[nodiscard]] std::optional<std::size_t> next_position() const override;

 private:
  RowRange first_rows(int max_pauses);
  void learn_identities();
  [[nodiscard]] bool adds_to_snapshot(const Row& row) const;
  [[nodiscard]] bool begins_snapshot(const Snapshot& open, const Row& row, int index) const;
  [[nodiscard]] bool looks_whole() const;
  int index_of(const Row& row);
  void add(Row& row, int index);
  std::optional<Tick> close();
  std::optional<Tick> finish();

  std::size_t gathered_header_ = 0;
  std::optional<GpuCount> unnamed_;  ///< This is set if the rows do not name their GPUs.
  bool is_of_one_run_ = false;       ///< `unnamed_` holds only until the next header or date.
  IndexColumn index_column_ = IndexColumn::first;
  std::map<std::string, int> indices_;
  int gpus_seen_ = 0;
  std::optional<Tick> open_;
  /// These headers stand directly above rows of the open snapshot.
  std::vector<std::size_t> open_headers_;
  std::vector<int> added_;  ///< These GPUs of the open snapshot had a row under the last header.
  std::optional<double> last_seconds_;
  std::size_t open_position_ = 0, open_line_ = 0, last_size_ = 0, max_size_ = 0, incomplete_ = 0;
  bool has_given_any_ = false;
};

}  // namespace gwatt::app::logs

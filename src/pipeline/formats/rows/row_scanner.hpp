// The first half of a RowReader, which turns lines into rows.
#pragma once

#include "pipeline/formats/log_reader.hpp"
#include "pipeline/formats/rows/columns.hpp"

namespace gwatt::app::logs {

/// Tells rows from stray lines, and from rows that are damaged or cut off.
class RowScanner : public LogReader {
 public:
  using LogReader::LogReader;

 protected:
  /// Returns the line's cells. For a header, it calls `set_columns` or `begin_call` and returns
  /// nothing, as it does for any other line that it has dealt with.
  virtual std::optional<Cells> split(std::string_view line) = 0;

  /// Sets the fields that follow from the row's others.
  virtual void complete(Row& row, const Cells& cells) const = 0;

  /// Throws Error, for a file without a row.
  [[noreturn]] virtual void refuse_empty() const;

  /// `names_others` asks for a warning that names the columns that gwatt does not read.
  void set_columns(Columns columns, bool names_others = true);
  void begin_call() { begins_call_ = true; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] bool has_read_a_row() const { return !last_cells_.empty(); }

  /// True if all rows of a snapshot have the same time.
  bool has_shared_times_ = false;
  /// True if people may have named the columns, so that `index` or `gpu` may be something else.
  bool has_own_headings_ = false;
  /// This ends the warning about the columns that are passed over.
  std::string_view column_advice_;

  /// Reads lines until one is a row, and adds that to `ahead_`. Returns false at the end.
  bool read_ahead();

  std::deque<Row> ahead_;
  bool was_cut_off_ = false, has_ended_ = false;

 private:
  bool read_row(std::string_view line, Cells cells, Row& row);
  [[nodiscard]] bool is_plainly_no_row(std::string_view line, bool fits) const;
  void refuse_or_pass_over(std::string_view line, const Cells& cells, const CellCheck& check,
                           bool fits);
  [[nodiscard]] bool may_be_short(const std::string& last_cell) const;
  bool add_shared_time(Cells& cells) const;
  [[nodiscard]] bool is_cut_off(const Cells& cells) const;
  [[nodiscard]] bool is_damaged_row(const Cells& cells, const CellCheck& check) const;

  Columns columns_;
  LogClock clock_;
  Cells last_cells_;
  std::size_t header_ = 0, rows_below_header_ = 0;
  bool begins_call_ = false, has_had_rows_ = false;
  bool omits_times_ = false;  ///< Only the first row of each call has the time.
};

}  // namespace gwatt::app::logs

// Says what each column of a table holds, and reads a row's cells accordingly.
#pragma once

#include <deque>
#include <functional>
#include <ranges>
#include <set>
#include <span>

#include "lib/model/snapshot.hpp"
#include "pipeline/formats/io/item_column.hpp"
#include "pipeline/formats/io/log_clock.hpp"
#include "pipeline/formats/io/split.hpp"

namespace gwatt::app::logs {

/// One line of a log that has a line for each GPU and time.
struct Row {
  Gpu gpu;
  Host host;
  LogTime time;
  Value hostname;
  Value gpu_count;
  Value other_index;  ///< This is from a second column that numbers GPUs.
  bool is_simulated = false;
  bool has_gpu = true;       ///< gwatt writes a row for the host if there is no GPU.
  bool begins_call = false;  ///< A header or a date line stands before it.
  std::size_t header = 0;    ///< This is a hash of its header.
  std::size_t position = 0;  ///< This is CleanLines::count.
  std::size_t line = 0;

  [[nodiscard]] bool names_its_gpu() const;
};

using RowRange = std::ranges::subrange<std::deque<Row>::const_iterator>;

struct Column {
  enum class Role : std::uint8_t {
    gpu_field,
    host_field,
    host_item,
    other_index,
    gpu_count,
    throttle_mask,
    throttle_bit,
    date,
    time,
    unix_time,
    hostname,
    simulated
  };

  Role role = Role::gpu_field;
  GpuField field = GpuField::gpu;
  std::string unit = {};  ///< The unit applies to cells that name none.
  /// Of several columns for one field, the lowest rank that has a value wins.
  std::size_t rank = 0;
  /// False for nvidia-smi's columns, in which only watts have decimals.
  bool has_decimals = true;
  HostField host_field = {};
  std::optional<ItemColumn> item = {};
  std::uint64_t bit = 0;
  // Columns sets these.
  std::size_t position = 0;
  std::string heading = {};

  [[nodiscard]] bool is_reading() const;
};

/// A tool's name for a field, in lower case. Where a field has several, the preferred one is first.
struct ColumnName {
  std::string_view name;
  GpuField field;
  std::string_view unit = {};
};

/// Finds a heading among `names`, or among those for a date and a time.
std::optional<Column> find_column(std::span<const ColumnName> names, std::string_view heading);

/// How well some cells fit their columns. Only those count that must be a number or a time.
struct CellCheck {
  std::size_t good = 0, bad = 0;
  bool is_first_bad = false;
  bool has_prose = false;  ///< A bad cell has the words of some other program.
  std::string problem;     ///< This names the first bad cell's column, and its fault.
};

class Columns {
 public:
  using Recognise = std::function<std::optional<Column>(std::string_view heading)>;

  Columns() = default;
  /// A spreadsheet that separates cells with anything but commas may group digits with dots.
  Columns(const Cells& headings, const Recognise& recognise, bool dots_may_group = false);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<Column>& known() const { return known_; }
  /// Returns the headings that are unknown, or that come a second time.
  [[nodiscard]] const std::vector<std::string>& passed_over() const { return passed_over_; }
  [[nodiscard]] bool has(GpuField field) const;
  [[nodiscard]] bool starts_with_time() const;
  [[nodiscard]] bool last_has_fixed_decimals() const;

  /// Reads the cells that there are.
  CellCheck read(const Cells& cells, LogClock& clock, Row& row);

 private:
  void note_decimal_marks(const Cells& cells);
  void read_column(const Column& column, const Cells& cells, LogClock& clock, Row& row) const;

  std::size_t size_ = 0;
  std::vector<Column> known_;
  std::vector<std::string> passed_over_;
  std::optional<std::size_t> date_position_;
  bool dots_may_group_ = false;
  std::set<char> decimal_marks_;  ///< The rows have shown these so far.
};

}  // namespace gwatt::app::logs

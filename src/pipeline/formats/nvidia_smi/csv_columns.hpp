// Splits CSV lines into cells, and maps the columns of `nvidia-smi --query-gpu` to fields.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/model/throttle.hpp"
#include "pipeline/formats/io/cell.hpp"

namespace gwatt::app::smi {

/// The documented limit on the cells in one line.
inline constexpr std::size_t max_cells = 4096;

/// Returns the cells of one line, trimmed and unquoted.
std::vector<std::string> split_cells(std::string_view line, char separator);

/// Returns whether all cells from that position on are empty.
bool is_blank(const std::vector<std::string>& cells, std::size_t from = 0);

std::string wrong_cell_count(std::size_t in_row, std::size_t in_header);

struct CsvHeading {
  std::string name;  ///< The name is in lower case, with `_` for a space.
  std::string unit;  ///< The unit is what follows the name in brackets.
};

struct CsvHeadings {
  char separator = ',';
  std::vector<CsvHeading> all;  ///< The list is empty if there are too many.
};

CsvHeadings read_headings(std::string_view line);

struct CsvRow {
  Gpu gpu;
  Value time;
  Value hostname;
  Value gpu_count;
};

/// What the header line of `nvidia-smi --query-gpu` says about the rows below it.
class CsvColumns {
 public:
  /// Returns nothing if the line is no such header.
  static std::optional<CsvColumns> from_header(std::string_view line);

  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Returns whether this is the header of `--query-compute-apps` or its like.
  [[nodiscard]] bool lists_processes() const { return lists_processes_; }

  /// REQUIRES: there are at least `size()` cells. Throws BadCell, naming the column.
  [[nodiscard]] CsvRow read(const std::vector<std::string>& cells,
                            const Value& previous_time) const;

 private:
  enum class Role : std::uint8_t { field, time, hostname, gpu_count, throttle_mask, throttle_bit };

  struct Column {
    std::size_t position = 0;
    std::string name;
    std::string unit;
    Role role = Role::field;
    GpuField field = GpuField::gpu;
    /// Of several columns for one field, the lowest rank that has a value wins.
    std::size_t rank = 0;
    std::uint64_t bit = 0;
  };

  static std::optional<Column> recognise(const CsvHeading& heading, std::size_t position);
  void read_column(const Column& column, std::string_view cell, CsvRow& row,
                   std::optional<std::uint64_t>& reasons) const;

  char separator_ = ',';
  std::size_t size_ = 0;
  bool lists_processes_ = false;
  std::vector<Column> columns_;
};

}  // namespace gwatt::app::smi

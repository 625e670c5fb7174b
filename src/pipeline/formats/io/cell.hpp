// Parses one value of a log, also after a spreadsheet has rewritten it.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "lib/model/fields.hpp"
#include "lib/model/throttle.hpp"

namespace gwatt::app::logs {

/// A cell that cannot be read. The reader that catches it adds the file and line.
class BadCell : public std::runtime_error {
 public:
  BadCell(std::string_view cell, std::string_view problem);
};

/// Returns the reason if the cell is one of the many ways to say that there is no value.
std::optional<Reason> absence_in(std::string_view cell);

struct NumberStyle {
  std::string_view unit;  ///< This unit applies to cells that name none.
  /// The file is from a spreadsheet that may write 1.024 for 1024.
  bool dots_may_group = false;
  /// Any field may have decimals. nvidia-smi gives them only for watts.
  bool has_decimals = false;
  char decimal_mark = 0;  ///< This is 0 until the file has shown its mark.
};

/// Returns the number's comma or dot if that cannot be a thousands separator, and otherwise 0.
char decimal_mark_in(std::string_view cell);

/// Returns a cell as the value of a field, in the field's unit. Throws BadCell.
Value read_cell(std::string_view cell, const FieldInfo& field, const NumberStyle& style = {});

/// Returns the bit for the end of a throttle reason's name, such as `sw_power_cap`.
std::optional<std::uint64_t> throttle_bit(std::string_view name);

/// Returns whether a throttle reason is active, or nothing if the cell does not say.
std::optional<bool> read_active(std::string_view cell);

/// Returns the Unix seconds for a date and time as nvidia-smi or a spreadsheet writes them. The
/// time is local unless it has a zone. `previous` settles the hour that comes twice when summer
/// time ends. Throws BadCell on anything else, and on a date whose day and month could be swapped.
Value read_timestamp(std::string_view cell, const Value& previous = {});

/// Returns the seconds since midnight, if the cell has only a time of day, with seconds or with AM
/// or PM.
std::optional<double> read_time_of_day(std::string_view cell);

/// Returns the field `type` for nvidia-smi's letters, such as `C+G`.
Value process_type(std::string_view letters);

}  // namespace gwatt::app::logs

// The text of one value in nvidia-smi's output, also after a spreadsheet has rewritten it.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "lib/model/fields.hpp"
#include "lib/model/throttle.hpp"

namespace gwatt::app::smi {

/// A cell that cannot be read. The reader that catches it adds the file and line.
class BadCell : public std::runtime_error {
 public:
  BadCell(std::string_view cell, std::string_view problem);
};

/// Why there is no value, if the cell is one of the many ways to say so.
std::optional<Reason> absence_in(std::string_view cell);

struct NumberStyle {
  std::string_view unit;  ///< For cells that name none.
  /// The file is from a spreadsheet that may write 1.024 for 1024.
  bool dots_may_group = false;
  /// Any field may have decimals. nvidia-smi gives them only for watts.
  bool has_decimals = false;
  char decimal_mark = 0;  ///< If the file has shown it.
};

/// The comma or dot in a number, if it cannot stand between thousands; else 0.
char decimal_mark_in(std::string_view cell);

/// A cell as the value of a field, in the field's unit.
Value read_cell(std::string_view cell, const FieldInfo& field, const NumberStyle& style = {});

/// The bit for the end of a throttle reason's name, such as `sw_power_cap`.
std::optional<std::uint64_t> throttle_bit(std::string_view name);

/// Whether a throttle reason is active; absent if the cell does not say.
std::optional<bool> read_active(std::string_view cell);

}  // namespace gwatt::app::smi

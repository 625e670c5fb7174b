// Recognises a CSV's headings: those of `nvidia-smi --query-gpu`, gwatt's fields, and people's own.
#pragma once

#include "pipeline/formats/rows/columns.hpp"

namespace gwatt::app::logs {

enum class Spelling : std::uint8_t { nvidia_smi, gwatt, other };

struct NamedColumn {
  Column column;
  Spelling spelling;
};

/// Returns nothing for an unknown heading. Case and punctuation do not matter, and a unit may
/// follow.
std::optional<NamedColumn> recognise_heading(std::string_view heading);

/// Returns false for nearly every row, and quickly, since few headings have a digit.
bool may_be_header(std::string_view line);

}  // namespace gwatt::app::logs

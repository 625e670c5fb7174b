#pragma once

#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt::app::smi {

/// Unix seconds for a date and time as nvidia-smi or a spreadsheet writes them; local time unless a
/// zone is given. `previous` settles the hour that comes twice when summer time ends.
/// Throws BadCell on anything else, and on a date whose day and month could be swapped.
Value read_timestamp(std::string_view cell, const Value& previous = {});

}  // namespace gwatt::app::smi

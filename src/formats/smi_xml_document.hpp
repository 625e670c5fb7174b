#pragma once

#include <string>

#include "formats/line_reader.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::smi {

/// One `<nvidia_smi_log>` element of any driver version. `file` and `first_line` place an Error.
Snapshot read_document(const std::string& xml, const LineReader& file, std::size_t first_line,
                       const Value& previous_time);

}  // namespace gwatt::smi

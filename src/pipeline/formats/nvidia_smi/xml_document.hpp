#pragma once

#include <string>

#include "lib/model/snapshot.hpp"
#include "pipeline/formats/io/line_reader.hpp"

namespace gwatt::app::smi {

/// One `<nvidia_smi_log>` element of any driver version. `file` and `first_line` place an Error.
Snapshot read_document(const std::string& xml, const LineReader& file, std::size_t first_line,
                       const Value& previous_time);

}  // namespace gwatt::app::smi

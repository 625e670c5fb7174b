#pragma once

#include "formats/line_reader.hpp"
#include "formats/log_reader.hpp"
#include "formats/stat_csv.hpp"

namespace gwatt {

/// Whether a line begins as a JSON object does.
bool starts_json_object(std::string_view line);

/// Reads gwatt's own JSON Lines, in any mixture: a recording, `gwatt top --json`, and `gwatt stat`,
/// whose first keys are those of the gpu_stat.py script. With `csv`, the lines are its rows.
std::unique_ptr<LogReader> read_json_log(std::unique_ptr<LineReader> lines, Warn warn,
                                         std::optional<StatCsv> csv = {});

}  // namespace gwatt

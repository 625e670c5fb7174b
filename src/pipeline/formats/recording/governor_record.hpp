// Writes and reads the governor's report as JSON, which a recording and a summary both have.
#pragma once

#include "lib/text/json.hpp"
#include "pipeline/formats/io/json_line.hpp"
#include "pipeline/governor_report.hpp"

namespace gwatt::app {

/// Adds every member but the time.
void add_governor_report(const GovernorReport& report, JsonObject& object);

/// Throws BadLine.
GovernorReport read_governor_report(const JsonNode& object);

}  // namespace gwatt::app

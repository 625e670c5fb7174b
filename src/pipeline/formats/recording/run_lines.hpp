// The lines that `gwatt run` adds to a recording, both ways.
#pragma once

#include <optional>
#include <string>

#include "pipeline/formats/io/json_line.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

struct TypedJson {
  std::string_view type;
  std::string object;
};

TypedJson run_event_json(const RunEvent& event);

/// Absent for another type of line. Throws BadLine.
std::optional<RunEvent> read_run_event(std::string_view type, const JsonNode& object);

}  // namespace gwatt::app

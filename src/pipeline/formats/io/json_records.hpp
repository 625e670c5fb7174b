// Reads snapshots back from JSON. Unknown keys are ignored, and a field without a key is
// `unsupported`. Every function throws BadLine on a value that its field cannot have.
#pragma once

#include "lib/model/snapshot.hpp"
#include "pipeline/formats/io/json_line.hpp"

namespace gwatt::app {

/// Reads an object of `gwatt top --json`, or of a recording.
Snapshot read_snapshot(const JsonNode& object);

XidEvent read_xid(const JsonNode& object);

Value read_member(const JsonNode& object, const FieldInfo& info);

/// These two throw BadLine if their key is absent.
double read_time(const JsonNode& object);
int read_gpu_index(const JsonNode& object);

/// Reads a line of `gwatt stat` as a snapshot with one GPU, or with none if the line has no GPU's
/// field. The GPU's index is absent if the line's is.
Snapshot read_stat_line(const JsonNode& object);

/// Sets the state of a GPU in a line of `gwatt stat`. Returns false if the line has no GPU's field.
bool complete_stat_gpu(Gpu& gpu);

/// Returns whether an object has a key that a line of `gwatt stat` could have.
bool has_stat_field(const JsonNode& object);

}  // namespace gwatt::app

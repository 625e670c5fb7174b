// The way back from JSON to snapshots. Keys that are no field are passed over, and a field without
// a key is `unsupported`. Every function throws BadLine on a value that its field cannot have.
#pragma once

#include "lib/model/snapshot.hpp"
#include "pipeline/formats/io/json_line.hpp"

namespace gwatt::app {

/// An object of `gwatt top --json`, or of a recording.
Snapshot read_snapshot(const JsonNode& object);

XidEvent read_xid(const JsonNode& object);

Value read_member(const JsonNode& object, const FieldInfo& info);

/// These two must be there.
double read_time(const JsonNode& object);
int read_gpu_index(const JsonNode& object);

/// A flat line of `gwatt stat`, as a snapshot with one GPU, or with none if it tells of none.
/// The GPU's index is absent if the line's is.
Snapshot read_stat_line(const JsonNode& object);

/// The same, from the fields of such a line in any format.
Snapshot finish_stat_line(Snapshot snapshot, Gpu gpu);

/// Whether an object has a key that a line of `gwatt stat` could have.
bool has_stat_field(const JsonNode& object);

}  // namespace gwatt::app

// The rules that judge a GPU by one snapshot's readings. docs/reference/health.md lists them.
#pragma once

#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::health {

/// Returns the fields that the rules need and that are quick to read.
FieldSet<GpuField> quick_fields();
/// Returns those that take longer.
FieldSet<GpuField> slow_fields();

/// `all` are the machine's GPUs, since links are judged against those of the same model.
std::vector<HealthReason> reasons_in_readings(const Gpu& gpu, const std::vector<Gpu>& all);

/// Returns what a value of the field `recovery_action` means.
HealthReason recovery_reason(const std::string& action);

}  // namespace gwatt::health

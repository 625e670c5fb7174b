#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "lib/model/fields.hpp"

namespace gwatt {

/// What a caller will show. Sources skip the calls that nothing here needs.
struct Query {
  FieldSet<HostField> host_fields;
  FieldSet<GpuField> gpu_fields;
  FieldSet<ProcessField> process_fields;  ///< Processes are listed if this has `pid`.
  FieldSet<MigField> mig_fields;          ///< MIG instances are listed if this has `mig`.
  bool may_list_processes = true;         ///< Even where only that would give a GPU's utilisation.
  bool hostname = true;
  bool rails = false;
  bool rail_power = false;  ///< Of every rail, which takes fewer reads than all of `rails`.
  bool sensors = false;
  std::optional<std::vector<int>> gpus;  ///< Indices; all GPUs when absent.
  /// The time until the next sample, which bounds how long this one may take.
  /// Absent for a sample that should be complete rather than punctual.
  std::optional<std::chrono::nanoseconds> interval;

  static Query everything() {
    Query query;
    query.host_fields = FieldSet<HostField>::all();
    query.gpu_fields = FieldSet<GpuField>::all();
    query.process_fields = FieldSet<ProcessField>::all();
    query.mig_fields = FieldSet<MigField>::all();
    query.rails = query.sensors = true;
    return query;
  }

  /// Reading these can disturb DCGM and Nsight.
  void leave_out_profiling_counters() {
    using enum GpuField;
    for (const GpuField field : {sm_activity, sm_occupancy, tensor_activity, mem_bandwidth_util}) {
      gpu_fields.remove(field);
    }
    mig_fields.remove(MigField::sm_activity);
  }

  [[nodiscard]] bool wants_gpu(int index) const {
    return !gpus || std::ranges::find(*gpus, index) != gpus->end();
  }
};

}  // namespace gwatt

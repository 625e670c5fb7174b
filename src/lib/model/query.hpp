// Describes which readings a caller wants, so that sources can skip the other driver calls.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/fields.hpp"

namespace gwatt {

/// The fields and GPUs that a caller will use.
struct Query {
  FieldSet<HostField> host_fields;
  FieldSet<GpuField> gpu_fields;
  FieldSet<ProcessField> process_fields;  ///< Processes are listed if this has `pid`.
  FieldSet<MigField> mig_fields;          ///< MIG instances are listed if this has `mig`.
  FieldSet<CoreField> core_fields;        ///< CPU cores are listed if this has `core`.
  FieldSet<EngineField> engine_fields;    ///< A Jetson's engines are listed if this has `name`.
  /// If false, processes are not listed even where only they would give a GPU's utilisation.
  bool may_list_processes = true;
  /// If false, the field `health` is judged without the readings that take long.
  bool reads_slow_health_fields = true;
  bool hostname = true;
  bool rails = false;
  /// Asks for the power of every rail, which takes fewer reads than `rails`.
  bool rail_power = false;
  /// Asks for every field of the rails with these names.
  std::vector<std::string> named_rails;
  bool sensors = false;
  /// Asks the scheduler who has the GPUs. `everything` leaves it out, since thousands of tasks of
  /// one job must not all ask.
  bool allocations = false;
  std::optional<std::vector<int>> gpus;  ///< Holds the wanted indices, or is absent for all GPUs.
  /// The time until the next sample, which limits how long this one may take. It is absent for a
  /// sample that should be complete rather than punctual.
  std::optional<std::chrono::nanoseconds> interval;

  /// Until this time, a sample without an interval waits for a driver that is silent or starting.
  /// Without a deadline, a GPU is `stalled` after a second of silence.
  std::optional<std::chrono::steady_clock::time_point> deadline;

  static Query everything() {
    Query query;
    query.host_fields = FieldSet<HostField>::all();
    query.gpu_fields = FieldSet<GpuField>::all();
    query.process_fields = FieldSet<ProcessField>::all();
    query.mig_fields = FieldSet<MigField>::all();
    query.rails = query.sensors = true;
    return query;
  }

  [[nodiscard]] Query with_allocations() const {
    Query query = *this;
    query.allocations = true;
    return query;
  }

  /// `everything` leaves these out, since a server has hundreds of cores and few views show them.
  [[nodiscard]] Query with_cores_and_engines() const {
    Query query = *this;
    query.core_fields = FieldSet<CoreField>::all();
    query.engine_fields = FieldSet<EngineField>::all();
    return query;
  }

  /// Removes the fields whose reading can disturb DCGM and Nsight.
  void leave_out_profiling_counters() {
    using enum GpuField;
    for (const GpuField field : {sm_activity, sm_occupancy, tensor_activity, mem_bandwidth_util}) {
      gpu_fields.remove(field);
    }
    mig_fields.remove(MigField::sm_activity);
  }

  [[nodiscard]] bool wants_health() const {
    return gpu_fields.overlaps(
        {GpuField::health, GpuField::health_action, GpuField::health_reason});
  }

  [[nodiscard]] bool wants_gpu(int index) const {
    return !gpus || std::ranges::find(*gpus, index) != gpus->end();
  }
};

}  // namespace gwatt

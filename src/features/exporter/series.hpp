// The names that the exporter writes and the cluster's commands read. docs/reference/serve.md lists
// them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// The metric family of a numeric field, whose series are in base units.
struct FieldFamily {
  /// The name is empty if the field is a label, or has a family of another shape.
  std::string name;
  std::string_view type;
  std::string help;
  double multiplier = 1, divisor = 1;

  [[nodiscard]] double to_base_unit(double number) const;
  [[nodiscard]] Value from_base_unit(double number) const;
};

/// Accepts a field of a host, GPU, MIG instance, rail, sensor or process. The series of a process
/// field is the sum for each tenant.
template <class Field>
const FieldFamily& family_of(Field field);

/// Returns whether a field is a label of its table's `_info` series.
template <class Field>
bool is_info_label(Field field);

/// A throttle cause whose time NVIDIA's driver counts, and the field that holds that time.
struct TimedCause {
  std::string_view cause;
  GpuField field;
};
inline constexpr auto timed_causes = std::to_array<TimedCause>({
    {"power_cap", GpuField::power_cap_time},
    {"sync_boost", GpuField::sync_boost_time},
    {"sw_thermal", GpuField::sw_thermal_time},
    {"hw_thermal", GpuField::hw_thermal_time},
    {"power_brake", GpuField::power_brake_time},
});

namespace label {
inline constexpr std::string_view gpu = "gpu", uuid = "uuid", hostname = "hostname";
/// These avoid `pod` and `namespace`, which Kubernetes sets to the exporter's own pod, and `job`,
/// which Prometheus sets.
inline constexpr std::string_view user = "user", slurm_job = "slurm_job", pod = "pod_name";
inline constexpr std::string_view pod_namespace = "pod_namespace", container = "container_id";
/// This label is the Unix time at which a counter was 0. Together with the GPU and the user, job or
/// pod, it identifies the counter.
inline constexpr std::string_view since = "since";
/// Every series has Slurm's name for the cluster, unless a scrape target's label replaces it.
inline constexpr std::string_view cluster = "cluster";
inline constexpr std::string_view account = "slurm_account", partition = "slurm_partition";
inline constexpr std::string_view array_job = "slurm_array_job", array_task = "slurm_array_task";
inline constexpr std::string_view instance = "instance", name = "__name__";
}  // namespace label

/// These labels distinguish the tenants of a GPU.
inline constexpr auto tenant_labels = std::to_array<std::pair<std::string_view, ProcessField>>({
    {label::user, ProcessField::user},
    {label::slurm_job, ProcessField::job},
    {label::pod, ProcessField::pod},
    {label::pod_namespace, ProcessField::namespace_},
    {label::container, ProcessField::container},
    {"gpu_instance", ProcessField::gpu_instance},
    {"type", ProcessField::type},
});

/// These labels distinguish the allocations of a GPU.
inline constexpr auto allocation_labels =
    std::to_array<std::pair<std::string_view, AllocationField>>({
        {label::user, AllocationField::user},
        {label::slurm_job, AllocationField::job},
        {label::account, AllocationField::account},
        {label::partition, AllocationField::partition},
        {label::array_job, AllocationField::array_job},
        {label::array_task, AllocationField::array_task},
        {"slurm_node", AllocationField::node},
        {label::pod, AllocationField::pod},
        {label::pod_namespace, AllocationField::namespace_},
        {"gpu_instance", AllocationField::gpu_instance},
    });

namespace series {
inline constexpr std::string_view host_info = "gwatt_host_info";
inline constexpr std::string_view start_time = "gwatt_exporter_start_time_seconds";
inline constexpr std::string_view simulated = "gwatt_simulated";
inline constexpr std::string_view sample_time = "gwatt_sample_timestamp_seconds";
inline constexpr std::string_view sample_age = "gwatt_sample_age_seconds";
inline constexpr std::string_view sample_interval = "gwatt_sample_interval_seconds";
inline constexpr std::string_view gpus_expected = "gwatt_gpus_expected";
inline constexpr std::string_view gpus_present = "gwatt_gpus_present";

inline constexpr std::string_view gpu_info = "gwatt_gpu_info";
/// It is 0 or 1 for each `state`.
inline constexpr std::string_view gpu_state = "gwatt_gpu_state";
/// It is 1, and has the labels `status`, `action` and `reason`.
inline constexpr std::string_view gpu_health = "gwatt_gpu_health";
inline constexpr std::string_view perf_state = "gwatt_gpu_perf_state";
inline constexpr std::string_view process_list = "gwatt_gpu_process_list_complete";
/// It is 0 or 1 for each `cause`.
inline constexpr std::string_view throttle = "gwatt_gpu_throttled";
inline constexpr std::string_view throttle_time = "gwatt_gpu_throttled_seconds_total";
/// It has the label `xid`.
inline constexpr std::string_view xid_errors = "gwatt_gpu_xid_errors_total";
inline constexpr std::string_view xid_time = "gwatt_gpu_xid_last_seen_timestamp_seconds";
inline constexpr std::string_view counted_energy = "gwatt_gpu_counted_energy_joules_total";
inline constexpr std::string_view energy_at_start = "gwatt_gpu_energy_at_start_joules";
inline constexpr std::string_view mig_info = "gwatt_mig_info";

/// A tenant is those processes on one GPU that have the same user, job, pod and container.
inline constexpr std::string_view tenant_info = "gwatt_tenant_info";
inline constexpr std::string_view tenant_processes = "gwatt_tenant_processes";
inline constexpr std::string_view tenant_share = "gwatt_tenant_power_share_ratio";
inline constexpr std::string_view tenant_idle = "gwatt_tenant_idle_seconds";

/// It is 0 while the scheduler has not told who has the GPU, and absent without a scheduler.
inline constexpr std::string_view allocation_list = "gwatt_gpu_allocation_list_complete";
inline constexpr std::string_view allocation_info = "gwatt_allocation_info";
inline constexpr std::string_view allocation_vacant = "gwatt_allocation_vacant_seconds";
/// The `since` of these three is the job's start, so they go on across a restart of the exporter.
inline constexpr std::string_view allocated_time = "gwatt_allocation_seconds_total";
inline constexpr std::string_view allocation_seen = "gwatt_allocation_last_seen_timestamp_seconds";
inline constexpr std::string_view allocation_active = "gwatt_allocation_active";
/// These count while no process of the job is seen on the GPU.
inline constexpr std::string_view unused_time = "gwatt_allocation_unused_seconds_total";
inline constexpr std::string_view unused_energy = "gwatt_allocation_unused_energy_joules_total";
inline constexpr std::string_view unused_unseen = "gwatt_allocation_unused_unseen_seconds_total";
inline constexpr std::string_view unused_seen =
    "gwatt_allocation_unused_last_seen_timestamp_seconds";
}  // namespace series

/// A way to group the use of a GPU: by user, by Slurm job or by pod.
struct GroupKey {
  std::string_view prefix;  ///< The names of the group's series begin with this.
  std::string_view label;
  std::string_view display_name;
  ProcessField field;

  [[nodiscard]] std::string series_name(std::string_view suffix) const {
    return std::string(prefix).append(suffix);
  }
};
inline constexpr GroupKey user_group{"gwatt_user_", label::user, "user", ProcessField::user};
inline constexpr GroupKey job_group{"gwatt_slurm_job_", label::slurm_job, "Slurm job",
                                    ProcessField::job};
inline constexpr GroupKey pod_group{"gwatt_pod_", label::pod, "pod", ProcessField::pod};
inline constexpr std::array group_keys{user_group, job_group, pod_group};

/// What one user, job or pod has used of one GPU. `usage_families` describes each member. A number
/// that has never been known is absent.
struct UsageCounters {
  std::optional<double> held, busy, energy, idle_energy, unmeasured, unseen, last_seen, active;
};

struct UsageFamily {
  std::optional<double> UsageCounters::* number;
  std::string_view suffix, type, help;
};
inline constexpr auto usage_families = std::to_array<UsageFamily>({
    {&UsageCounters::held, "held_seconds_total", "counter", "Time with a process on the GPU"},
    {&UsageCounters::busy, "busy_seconds_total", "counter", "Its share of the GPU's busy time"},
    {&UsageCounters::energy, "energy_joules_total", "counter",
     "Its share of the GPU's energy while that worked, estimated by utilisation"},
    {&UsageCounters::idle_energy, "idle_energy_joules_total", "counter",
     "Its even share of the energy of the idle GPU that it held"},
    {&UsageCounters::unmeasured, "unmeasured_seconds_total", "counter",
     "Time held in which its share of the energy could not be told"},
    {&UsageCounters::unseen, "unseen_seconds", "gauge",
     "Time beside that held in which the GPU could not be read, and may have been held too"},
    {&UsageCounters::active, "active", "gauge",
     "1 while it has a process on the GPU, and 0 afterwards"},
    {&UsageCounters::last_seen, "last_seen_timestamp_seconds", "gauge",
     "When it last had a process on the GPU"},
});

}  // namespace gwatt::app

// The names that the exporter writes and the cluster's commands read. docs/reference/serve.md lists
// them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "render/cells.hpp"

#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// A numeric field as a family of series in base units.
struct FieldFamily {
  std::string name;  ///< Empty for a field that is a label, or has a family of another shape.
  std::string_view type;
  std::string help;
  double times = 1, over = 1;

  [[nodiscard]] double to_base_unit(double number) const;
  [[nodiscard]] Value from_base_unit(double number) const;
};

/// For the fields of a host, GPU, MIG instance, rail or sensor. Those of a process are added up for
/// each tenant.
template <class Field>
const FieldFamily& family_of(Field field);

/// Whether a field is a label of its table's `_info` series.
template <class Field>
bool is_info_label(Field field);

/// The throttle causes whose time NVIDIA's driver counts.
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
/// Kubernetes gives the exporter's own pod as `pod` and `namespace`, and Prometheus takes `job`.
inline constexpr std::string_view user = "user", slurm_job = "slurm_job", pod = "pod_name";
inline constexpr std::string_view pod_namespace = "pod_namespace", container = "container_id";
/// The Unix time at which a counter was 0. With the GPU and the payer, it identifies the counter.
inline constexpr std::string_view since = "since";
inline constexpr std::string_view instance = "instance", name = "__name__";
}  // namespace label

/// What tells a GPU's tenants apart.
inline constexpr auto tenant_labels = std::to_array<std::pair<std::string_view, ProcessField>>({
    {label::user, ProcessField::user},
    {label::slurm_job, ProcessField::job},
    {label::pod, ProcessField::pod},
    {label::pod_namespace, ProcessField::namespace_},
    {label::container, ProcessField::container},
    {"gpu_instance", ProcessField::gpu_instance},
    {"type", ProcessField::type},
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
inline constexpr std::string_view gpu_state = "gwatt_gpu_state";  ///< 0 or 1 for each `state`.
inline constexpr std::string_view perf_state = "gwatt_gpu_perf_state";
inline constexpr std::string_view process_list = "gwatt_gpu_process_list_complete";
inline constexpr std::string_view throttle = "gwatt_gpu_throttled";  ///< 0 or 1 for a `cause`.
inline constexpr std::string_view throttle_time = "gwatt_gpu_throttled_seconds_total";
inline constexpr std::string_view xid_errors = "gwatt_gpu_xid_errors_total";  ///< By `xid`.
inline constexpr std::string_view xid_time = "gwatt_gpu_xid_last_seen_timestamp_seconds";
inline constexpr std::string_view counted_energy = "gwatt_gpu_counted_energy_joules_total";
inline constexpr std::string_view energy_at_start = "gwatt_gpu_energy_at_start_joules";
inline constexpr std::string_view mig_info = "gwatt_mig_info";

/// A tenant is those processes on one GPU that have the same user, job, pod and container.
inline constexpr std::string_view tenant_info = "gwatt_tenant_info";
inline constexpr std::string_view tenant_processes = "gwatt_tenant_processes";
inline constexpr std::string_view tenant_share = "gwatt_tenant_power_share_ratio";
inline constexpr std::string_view tenant_idle = "gwatt_tenant_idle_seconds";
}  // namespace series

/// Whom the use of a GPU is counted for.
struct GroupKey {
  std::string_view prefix;  ///< Of its series' names.
  std::string_view label;
  std::string_view in_words;
  ProcessField field;
};
inline constexpr GroupKey user_group{"gwatt_user_", label::user, "user", ProcessField::user};
inline constexpr GroupKey job_group{"gwatt_slurm_job_", label::slurm_job, "Slurm job",
                                    ProcessField::job};
inline constexpr GroupKey pod_group{"gwatt_pod_", label::pod, "pod", ProcessField::pod};
inline constexpr std::array group_keys{user_group, job_group, pod_group};

/// What one payer has used of one GPU. A number that has never been known is absent.
struct Usage {
  std::optional<double> held, busy, energy, idle_energy, unmeasured, unseen, last_seen, active;
};

struct UsageFamily {
  std::optional<double> Usage::* number;
  std::string_view suffix, type, help;
};
inline constexpr auto usage_families = std::to_array<UsageFamily>({
    {&Usage::held, "held_seconds_total", "counter", "Time with a process on the GPU"},
    {&Usage::busy, "busy_seconds_total", "counter", "Its share of the GPU's busy time"},
    {&Usage::energy, "energy_joules_total", "counter",
     "Its share of the GPU's energy while that worked, estimated by utilisation"},
    {&Usage::idle_energy, "idle_energy_joules_total", "counter",
     "Its even share of the energy of the idle GPU that it held"},
    {&Usage::unmeasured, "unmeasured_seconds_total", "counter",
     "Time held in which its share of the energy could not be told"},
    {&Usage::unseen, "unseen_seconds", "gauge",
     "Time beside that held in which the GPU could not be read, and may have been held too"},
    {&Usage::active, "active", "gauge", "1 while it has a process on the GPU, and 0 afterwards"},
    {&Usage::last_seen, "last_seen_timestamp_seconds", "gauge",
     "When it last had a process on the GPU"},
});

}  // namespace gwatt::app

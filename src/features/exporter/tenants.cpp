#include "features/exporter/tenants.hpp"

namespace gwatt::app {
namespace {

using enum ProcessField;

Labels labels_of_tenant(const Labels& of_gpu, const Process& process) {
  return of_gpu.with_value(label::user, process[user])
      .with_value(label::slurm_job, process[job])
      .with_value(label::pod, process[pod])
      .with_value(label::pod_namespace, process[namespace_])
      .with(label::container, process[container].text_or("").substr(0, 12))
      .with_value("gpu_instance", process[gpu_instance])
      .with("type", is_compute_process(process) ? "" : "graphics");
}

// A sum is absent if one of its parts is.
void add_process(const Process& process, std::size_t position, Tenant& tenant) {
  tenant.processes.push_back(position);
  tenant.uses_gpu = tenant.uses_gpu || energy::uses_gpu(process);
  if (tenant.processes.size() == 1) {
    tenant.sums = process;
    return;
  }
  for (const ProcessField field : all_fields<ProcessField>()) {
    Value& total = tenant.sums[field];
    if (field == age) {
      if (process[age].number() > total.number()) total = process[age];
    } else if (info_of(field).kind == FieldKind::gauge) {
      total = sum(total, process[field]);
    }
  }
}

}  // namespace

std::map<Labels, Tenant> tenants_of(const Gpu& gpu, const energy::PowerSplit& split) {
  const Labels of_gpu = labels_of(gpu);
  std::map<Labels, Tenant> tenants;
  for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
    const Process& process = gpu.processes.items[i];
    Tenant& tenant = tenants[labels_of_tenant(of_gpu, process)];
    const std::optional<bool> idle = energy::is_idle(gpu, process);
    if (tenant.processes.empty() || tenant.is_idle == true || idle == false) tenant.is_idle = idle;
    add_process(process, i, tenant);
  }
  for (auto& [labels, tenant] : tenants) tenant.share = split.share_of(tenant.processes);
  return tenants;
}

std::optional<Labels> group_labels(const Gpu& gpu, const Tenant& tenant,
                                   const GroupKey& group_key) {
  const Process& owners = tenant.sums;
  if (owners[group_key.field].text_or("").empty()) return std::nullopt;
  Labels labels = labels_of(gpu).with_value(label::user, owners[user]);
  if (group_key.field != user) labels = labels.with_value(group_key.label, owners[group_key.field]);
  return group_key.field == pod ? labels.with_value(label::pod_namespace, owners[namespace_])
                                : labels;
}

}  // namespace gwatt::app

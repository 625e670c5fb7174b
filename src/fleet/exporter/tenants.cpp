#include "fleet/exporter/tenants.hpp"

#include <algorithm>

#include "analysis/idleness.hpp"
#include "energy/shares.hpp"

namespace gwatt::fleet {
namespace {

using enum ProcessField;

Labels labels_of_tenant(const Labels& of_gpu, const Process& process) {
  return of_gpu.with_value(label::user, process[user])
      .with_value(label::slurm_job, process[job])
      .with_value(label::pod, process[pod])
      .with_value(label::pod_namespace, process[namespace_])
      .with(label::container, process[container].text_or("").substr(0, 12))
      .with_value("gpu_instance", process[gpu_instance])
      .with("type", computes(process) ? "" : "graphics");
}

// A sum is absent if one of its parts is.
void add_process(const Process& process, std::optional<double> share, Tenant& tenant) {
  if (tenant.processes++ == 0) {
    tenant.sums = process;
    tenant.computes = computes(process);
    tenant.work_share = share;
    return;
  }
  for (const ProcessField field : all_fields<ProcessField>()) {
    Value& total = tenant.sums[field];
    if (field == age) {
      if (process[age].number() > total.number()) total = process[age];
    } else if (info_of(field).kind == Kind::gauge) {
      total = sum(total, process[field]);
    }
  }
  tenant.work_share =
      tenant.work_share && share ? std::optional(*tenant.work_share + *share) : std::nullopt;
}

// Where the driver does not say whose work it is, it can only be that of a lone holder.
void settle_shares(const Gpu& gpu, std::map<Labels, Tenant>& tenants) {
  double holders = 0;
  double explained = 0;
  for (const auto& [labels, tenant] : tenants) {
    holders += tenant.computes ? 1 : 0;
    explained += tenant.work_share.value_or(0);
  }
  const bool is_gpu_idle = gpu[GpuField::gpu_util].number() == 0.0;
  for (auto& [labels, tenant] : tenants) {
    if (!tenant.computes) continue;
    if (is_gpu_idle) {
      tenant.idle_share = 1 / holders;
    } else if (explained == 0) {
      const bool is_alone = holders == 1 && !gpu.processes.missing;
      tenant.work_share = is_alone ? std::optional(1.0) : std::nullopt;
    }
  }
}

}  // namespace

std::map<Labels, Tenant> tenants_of(const Gpu& gpu) {
  const Labels of_gpu = labels_of(gpu);
  const std::vector<Value> shares = energy::shares_of_processes(gpu);
  std::map<Labels, Tenant> tenants;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const Process& process = gpu.processes.items[i];
    Tenant& tenant = tenants[labels_of_tenant(of_gpu, process)];
    const std::optional<bool> idle = analysis::is_idle(gpu, process);
    if (tenant.processes == 0 || tenant.is_idle == true || idle == false) tenant.is_idle = idle;
    add_process(process, shares[i].number(), tenant);
  }
  settle_shares(gpu, tenants);
  return tenants;
}

std::optional<Labels> payer_labels(const Gpu& gpu, const Tenant& tenant, const Payer& payer) {
  const Process& owners = tenant.sums;
  if (owners[payer.field].text_or("").empty()) return std::nullopt;
  Labels labels = labels_of(gpu).with_value(label::user, owners[user]);
  if (payer.field != user) labels = labels.with_value(payer.label, owners[payer.field]);
  return payer.field == pod ? labels.with_value(label::pod_namespace, owners[namespace_]) : labels;
}

}  // namespace gwatt::fleet

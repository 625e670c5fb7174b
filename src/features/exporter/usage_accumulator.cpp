#include "features/exporter/usage_accumulator.hpp"

#include "lib/energy/sensor_history.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using enum ProcessField;

constexpr MetricFamily counted_energy{
    series::counted_energy, "counter",
    "Energy since the exporter began: users', allocated, idle, or unattributed"};

std::optional<double> to_thousandths(std::optional<double> number) {
  return number ? rounded(*number, 1000).number() : number;
}

void increase(std::optional<double>& total, double amount) { total = total.value_or(0) + amount; }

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

void UsageAccumulator::add(const Gpu& gpu, const SampleTime& now, double max_step_seconds) {
  if (gpu.is(GpuState::lost) || gpu.is(GpuState::asleep)) close_accounts();
  // The time of a bad reading is counted with the next good one.
  unreadable_seconds_.reset();
  if (!has_usable_process_list(gpu)) {
    allocations_.add(gpu, now, gpu.is(GpuState::asleep), std::nullopt);
    return note_bad_reading(now);
  }
  const double step_began = last_good_.value_or(now).unix_time;
  const SampleStep step = measure_step(gpu, now, max_step_seconds);
  const energy::PowerSplit split(gpu);
  tenants_ = tenants_of(gpu, split);
  update_idle_since(now.time);

  const std::map<AccountKey, GroupShare> groups = group_shares(gpu, split);
  for (auto& [key, account] : accounts_) {
    if (account.is_open && !groups.contains(key)) close(account, step.is_gap ? step.seconds : 0);
  }
  double users_joules = 0;
  for (const auto& [key, group] : groups) {
    const auto [entry, is_new] = accounts_.try_emplace(key);
    Account& account = entry->second;
    if (is_new) account.labels = with_since(key.second, step.is_gap ? now.unix_time : step_began);
    const double joules = advance_account(account, group, step, now);
    if (group_keys.at(key.first).field == ProcessField::user) users_joules += joules;
  }
  const bool is_vacant = step.is_idle && !step.is_gap && groups.empty();
  const bool is_allocated =
      allocations_.add(gpu, now, true, is_vacant ? step.joules : std::nullopt);
  if (!step.joules) return;
  increase(users_energy_, users_joules);
  if (is_allocated) return increase(allocated_energy_, *step.joules);
  (step.is_idle && !step.is_gap ? idle_energy_ : unattributed_energy_) +=
      std::max(*step.joules - users_joules, 0.0);
}

void UsageAccumulator::note_bad_reading(const SampleTime& now) {
  unreadable_seconds_ = now.time - last_good_.value_or(now).time;
  // Once a series has shown unseen time it must stay, so that its return to 0 is visible.
  for (auto& [key, account] : accounts_) increase(account.usage.unseen, 0);
}

// A gap counts only for a group that is present on both sides of it, with the smaller share.
double UsageAccumulator::advance_account(Account& account, const GroupShare& group, SampleStep step,
                                         const SampleTime& now) {
  const double share = group.share.value_or(0);
  const double share_before = account.is_open ? account.share : 0;
  if (step.is_gap && !account.is_open)
    increase(account.usage.unseen, std::exchange(step.seconds, 0));
  if (step.is_gap && step.joules && share > share_before) *step.joules *= share_before / share;
  account.usage.last_seen = now.unix_time;
  account.seen_at = now.time;
  account.share = share;
  account.is_open = true;
  return accumulate(group, step, account.usage);
}

// A process list that always fails must not keep the GPU's own energy from being counted.
bool UsageAccumulator::has_usable_process_list(const Gpu& gpu) const {
  const auto is_open = [](const auto& entry) { return entry.second.is_open; };
  if (!gpu.is(GpuState::ok)) return false;
  const std::optional<Reason> missing = gpu.processes.missing;
  if (!gpu.processes.items.empty() || missing <= Reason::no_permission) return true;
  return missing == Reason::error && std::ranges::none_of(accounts_, is_open);
}

void UsageAccumulator::close(Account& account, double unseen_seconds) {
  account.is_open = false;
  if (unseen_seconds <= 0) return;
  increase(account.usage.unseen, unseen_seconds);
  account.seen_at += unseen_seconds;
}

UsageAccumulator::SampleStep UsageAccumulator::measure_step(const Gpu& gpu, const SampleTime& now,
                                                            double max_step_seconds) {
  const Value& util = gpu[GpuField::gpu_util];
  const Value& counter = gpu[GpuField::energy];
  const Value watts = energy::plausible_power(gpu);
  const std::optional<SampleTime> before = std::exchange(last_good_, now);
  const std::optional<double> count_before = std::exchange(last_counter_, counter).number();
  const double seconds = now.time - before.value_or(now).time;
  SampleStep step{.seconds = seconds,
                  .is_gap = before && seconds > max_step_seconds,
                  .joules = tick_energy_.add(watts, counter, seconds).number(),
                  .busy = scaled(range_checked(util, 0, 100), 1, 100).number(),
                  .is_idle = energy::is_idle(gpu) == true};
  if (!before) {
    since_ = now.unix_time;
    energy_at_start_ = counter;
    if (watts.present() || counter.present()) step.joules = 0;
  }
  if (step.is_gap && !(count_before && counter.number() > count_before)) step.joules.reset();
  return step;
}

std::map<UsageAccumulator::AccountKey, UsageAccumulator::GroupShare> UsageAccumulator::group_shares(
    const Gpu& gpu, const energy::PowerSplit& split) const {
  std::map<AccountKey, GroupShare> groups;
  for (const auto& [labels, tenant] : tenants_) {
    if (!tenant.uses_gpu) continue;
    for (std::size_t group_key = 0; group_key < group_keys.size(); ++group_key) {
      if (std::optional<Labels> own = group_labels(gpu, tenant, group_keys.at(group_key)))
        append_all(groups[{group_key, std::move(*own)}].processes, tenant.processes);
    }
  }
  for (auto& [key, group] : groups) group.share = split.share_of(group.processes).number();
  return groups;
}

double UsageAccumulator::accumulate(const GroupShare& group, const SampleStep& step,
                                    UsageCounters& usage) {
  increase(usage.held, step.seconds);
  if (group.share && step.busy) increase(usage.busy, step.seconds * *step.busy * *group.share);
  if (!group.share || !step.joules) {
    increase(usage.unmeasured, step.seconds);
    return 0;
  }
  const double joules = *step.joules * *group.share;
  increase(usage.energy, step.is_idle ? 0 : joules);
  increase(usage.idle_energy, step.is_idle ? joules : 0);
  return joules;
}

void UsageAccumulator::update_idle_since(double time) {
  std::map<Labels, double> before = std::exchange(idle_since_, {});
  for (const auto& [labels, tenant] : tenants_) {
    if (tenant.is_idle != true) continue;
    idle_since_[labels] = before.try_emplace(labels, time).first->second;
  }
}

void UsageAccumulator::close() {
  close_accounts();
  allocations_.close();
}

void UsageAccumulator::close_accounts() {
  for (auto& [key, account] : accounts_) {
    if (account.is_open) close(account, unreadable_seconds_.value_or(0));
  }
}

void UsageAccumulator::append_end_times(std::vector<double>& times) const {
  for (const auto& [key, account] : accounts_) {
    if (!account.is_open) times.push_back(account.seen_at);
  }
  allocations_.append_end_times(times);
}

std::size_t UsageAccumulator::forget_ended_before(double time) {
  return allocations_.forget_ended_before(time) + std::erase_if(accounts_, [&](const auto& entry) {
           return !entry.second.is_open && entry.second.seen_at < time;
         });
}

void UsageAccumulator::write(const Gpu& gpu, SampleSet& out) const {
  const Labels of_gpu = with_since(labels_of(gpu), since_);
  if (last_good_)
    out.add({series::energy_at_start, "gauge", "The GPU's energy counter when the exporter began"},
            of_gpu, energy_at_start_.number());
  if (users_energy_) {
    out.add(counted_energy, of_gpu.with("part", "users"), to_thousandths(users_energy_));
    out.add(counted_energy, of_gpu.with("part", "allocated"), to_thousandths(allocated_energy_));
    out.add(counted_energy, of_gpu.with("part", "idle"), to_thousandths(idle_energy_));
    out.add(counted_energy, of_gpu.with("part", "unattributed"),
            to_thousandths(unattributed_energy_));
  }
  if (!last_good_ || unreadable_seconds_ || !gpu.is(GpuState::ok)) return;
  for (const auto& [labels, tenant] : tenants_) {
    out.add({series::tenant_info, "gauge", "Who is on the GPU now; always 1"}, labels, 1);
    out.add({series::tenant_processes, "gauge", "Its processes on the GPU"}, labels,
            static_cast<double>(tenant.processes.size()));
    out.add_fields(tenant.sums, labels);
    out.add(
        {series::tenant_share, "gauge", "Its share of the GPU's power, estimated by utilisation"},
        labels, rounded(tenant.share, 1e6).number());
    if (!tenant.is_idle) continue;
    out.add({series::tenant_idle, "gauge", "How long it has held the GPU without giving it work"},
            labels, *tenant.is_idle ? std::round(last_good_->time - idle_since_.at(labels)) : 0);
  }
}

void UsageAccumulator::write_accounts(SampleSet& out) const {
  allocations_.write(out);
  for (const auto& [key, account] : accounts_) {
    const GroupKey& group_key = group_keys.at(key.first);
    UsageCounters usage = account.usage;
    usage.active = account.is_open ? 1 : 0;
    if (account.is_open && unreadable_seconds_) increase(usage.unseen, *unreadable_seconds_);
    for (const UsageFamily& family : usage_families) {
      const std::string help =
          "Of a " + std::string(group_key.display_name) + ". " + std::string(family.help);
      out.add({group_key.series_name(family.suffix), family.type, help}, account.labels,
              to_thousandths(usage.*family.number));
    }
  }
}

}  // namespace gwatt::app

#include "features/exporter/usage_accumulator.hpp"

#include "lib/energy/sensor_history.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr MetricFamily tenant_info{series::tenant_info, "gauge", "Who is on the GPU now; always 1"};
constexpr MetricFamily tenant_processes{series::tenant_processes, "gauge",
                                        "Its processes on the GPU"};
constexpr MetricFamily tenant_share{series::tenant_share, "gauge",
                                    "Its share of the GPU's power, estimated by utilisation"};
constexpr MetricFamily tenant_idle{series::tenant_idle, "gauge",
                                   "How long it has held the GPU without giving it work"};
constexpr MetricFamily counted_energy{
    series::counted_energy, "counter",
    "Energy since the exporter began: users', idle, or unattributed"};
constexpr MetricFamily energy_at_start{series::energy_at_start, "gauge",
                                       "The GPU's energy counter when the exporter began"};

Labels with_since(const Labels& labels, double unix_time) {
  return labels.with(label::since, text::format_fixed(unix_time, 6));
}

std::optional<double> to_thousandths(std::optional<double> number) {
  return number ? rounded(*number, 1000).number() : number;
}

void increase(std::optional<double>& total, double amount) { total = total.value_or(0) + amount; }

}  // namespace

void UsageAccumulator::add(const Gpu& gpu, const SampleTime& now, double longest_step) {
  if (gpu.is(GpuState::lost) || gpu.is(GpuState::asleep)) close_accounts();
  // The next good reading bridges this one.
  blind_for_.reset();
  if (!tells_who_is_there(gpu)) return note_blindness(now);
  const double step_began = last_.value_or(now).unix_time;
  const Step step = take_step(gpu, now, longest_step);
  const energy::PowerSplit split(gpu);
  tenants_ = tenants_of(gpu, split);
  note_idleness(now.time);

  const std::map<Key, Claim> claims = claims_on(gpu, split);
  for (auto& [key, account] : accounts_) {
    if (account.is_open && !claims.contains(key)) close(account, step.is_gap ? step.seconds : 0);
  }
  double users_joules = 0;
  for (const auto& [key, claim] : claims) {
    const auto [entry, is_new] = accounts_.try_emplace(key);
    Account& account = entry->second;
    if (is_new) account.labels = with_since(key.second, step.is_gap ? now.unix_time : step_began);
    const double joules = carry_on(account, claim, step, now);
    if (group_keys.at(key.first).field == ProcessField::user) users_joules += joules;
  }
  if (!step.joules) return;
  increase(users_energy_, users_joules);
  (step.is_idle && !step.is_gap ? idle_energy_ : unattributed_energy_) +=
      std::max(*step.joules - users_joules, 0.0);
}

void UsageAccumulator::note_blindness(const SampleTime& now) {
  blind_for_ = now.time - last_.value_or(now).time;
  // A series that has shown this time must stay, to show that it was made good.
  for (auto& [key, account] : accounts_) increase(account.usage.unseen, 0);
}

// Only who is there on both sides of a gap was there during it, with the lesser share.
double UsageAccumulator::carry_on(Account& account, const Claim& claim, Step step,
                                  const SampleTime& now) {
  const double share = claim.share.value_or(0);
  const double share_before = account.is_open ? account.share : 0;
  if (step.is_gap && !account.is_open)
    increase(account.usage.unseen, std::exchange(step.seconds, 0));
  if (step.is_gap && step.joules && share > share_before) *step.joules *= share_before / share;
  account.usage.last_seen = now.unix_time;
  account.seen_at = now.time;
  account.share = share;
  account.is_open = true;
  return charge(claim, step, account.usage);
}

// A list that fails for good must not keep the GPU's own energy from being counted.
bool UsageAccumulator::tells_who_is_there(const Gpu& gpu) const {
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

UsageAccumulator::Step UsageAccumulator::take_step(const Gpu& gpu, const SampleTime& now,
                                                   double longest_step) {
  const Value& util = gpu[GpuField::gpu_util];
  const Value& counter = gpu[GpuField::energy];
  const Value watts = energy::plausible_power(gpu);
  const std::optional<SampleTime> before = std::exchange(last_, now);
  const std::optional<double> count_before = std::exchange(last_counter_, counter).number();
  Step step{
      .seconds = now.time - before.value_or(now).time,
      .is_gap = before && now.time - before->time > longest_step,
      .joules = tick_energy_.add(watts, counter, now.time - before.value_or(now).time).number(),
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

std::map<UsageAccumulator::Key, UsageAccumulator::Claim> UsageAccumulator::claims_on(
    const Gpu& gpu, const energy::PowerSplit& split) const {
  std::map<Key, Claim> claims;
  for (const auto& [labels, tenant] : tenants_) {
    if (!tenant.uses_gpu) continue;
    for (std::size_t group_key = 0; group_key < group_keys.size(); ++group_key) {
      if (std::optional<Labels> own = group_labels(gpu, tenant, group_keys.at(group_key)))
        append_all(claims[{group_key, std::move(*own)}].processes, tenant.processes);
    }
  }
  for (auto& [key, claim] : claims) claim.share = split.share_of(claim.processes).number();
  return claims;
}

double UsageAccumulator::charge(const Claim& claim, const Step& step, Usage& usage) {
  increase(usage.held, step.seconds);
  if (claim.share && step.busy) increase(usage.busy, step.seconds * *step.busy * *claim.share);
  if (!claim.share || !step.joules) {
    increase(usage.unmeasured, step.seconds);
    return 0;
  }
  const double joules = *step.joules * *claim.share;
  increase(usage.energy, step.is_idle ? 0 : joules);
  increase(usage.idle_energy, step.is_idle ? joules : 0);
  return joules;
}

void UsageAccumulator::note_idleness(double time) {
  std::map<Labels, double> before = std::exchange(idle_since_, {});
  for (const auto& [labels, tenant] : tenants_) {
    if (tenant.is_idle != true) continue;
    idle_since_[labels] = before.try_emplace(labels, time).first->second;
  }
}

void UsageAccumulator::close_accounts() {
  for (auto& [key, account] : accounts_) {
    if (account.is_open) close(account, blind_for_.value_or(0));
  }
}

void UsageAccumulator::list_ended(std::vector<double>& times) const {
  for (const auto& [key, account] : accounts_) {
    if (!account.is_open) times.push_back(account.seen_at);
  }
}

std::size_t UsageAccumulator::forget_ended_before(double time) {
  return std::erase_if(accounts_, [&](const auto& entry) {
    return !entry.second.is_open && entry.second.seen_at < time;
  });
}

void UsageAccumulator::write(const Gpu& gpu, SampleSet& out) const {
  const Labels of_gpu = with_since(labels_of(gpu), since_);
  if (last_) out.add(energy_at_start, of_gpu, energy_at_start_.number());
  if (users_energy_) {
    out.add(counted_energy, of_gpu.with("part", "users"), to_thousandths(users_energy_));
    out.add(counted_energy, of_gpu.with("part", "idle"), to_thousandths(idle_energy_));
    out.add(counted_energy, of_gpu.with("part", "unattributed"),
            to_thousandths(unattributed_energy_));
  }
  if (!last_ || blind_for_ || !gpu.is(GpuState::ok)) return;
  for (const auto& [labels, tenant] : tenants_) {
    out.add(tenant_info, labels, 1);
    out.add(tenant_processes, labels, static_cast<double>(tenant.processes.size()));
    out.add_fields(tenant.sums, labels);
    out.add(tenant_share, labels, rounded(tenant.share, 1e6).number());
    if (!tenant.is_idle) continue;
    out.add(tenant_idle, labels,
            *tenant.is_idle ? std::round(last_->time - idle_since_.at(labels)) : 0);
  }
}

void UsageAccumulator::write_accounts(SampleSet& out) const {
  for (const auto& [key, account] : accounts_) {
    const GroupKey& group_key = group_keys.at(key.first);
    Usage usage = account.usage;
    usage.active = account.is_open ? 1 : 0;
    if (account.is_open && blind_for_) increase(usage.unseen, *blind_for_);
    for (const UsageFamily& family : usage_families) {
      const std::string name = std::string(group_key.prefix).append(family.suffix);
      const std::string help =
          "Of a " + std::string(group_key.in_words) + ". " + std::string(family.help);
      out.add({name, family.type, help}, account.labels, to_thousandths(usage.*family.number));
    }
  }
}

}  // namespace gwatt::app

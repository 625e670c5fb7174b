#include "lib/energy/job_tracker.hpp"

#include <algorithm>

#include "lib/energy/split.hpp"

namespace gwatt::energy {
namespace {

constexpr double mebibytes_of_a_newcomer = 64;
// Utilisation counts time, and not how hard the chip works meanwhile. The error allows for one
// side's kernels drawing this many times the power of the other's.
constexpr double power_ratio = 1.5;

double model_error(double share) {
  return (power_ratio - 1) * share * (1 - share) / (1 + (power_ratio - 1) * share);
}

// AMD's and Intel's drivers always show a user's own processes, even in a list that is partial.
bool is_unlistable(const Gpu& gpu, const JobPids& job) {
  if (!gpu.processes.missing) return false;
  const std::string vendor = gpu[GpuField::vendor].text_or("");
  const bool lists_own = gpu.processes.missing == Reason::no_permission &&
                         (vendor == "amd" || vendor == "intel") && !job.delegates;
  return !lists_own;
}

// The listed processes of one GPU, as one job sees them.
struct Company {
  std::vector<std::size_t> members;  ///< Positions of those that are or may be the job's.
  std::size_t identified = 0;
  bool computes = false;
  bool is_in_mig = false;
  bool has_other_user = false;
  bool has_neighbour = false;  ///< One that the driver says computes.

  Company(const Gpu& gpu, const JobPids& job) {
    for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
      const Process& process = gpu.processes.items[i];
      const bool is_own = job.is_own(pid_of(process));
      const bool is_idle_window = !uses_gpu(process) && process[ProcessField::gpu_util].present();
      if ((is_own && !is_idle_window) || (job.may_have(pid_of(process)) && uses_gpu(process))) {
        members.push_back(i);
        identified += is_own ? 1 : 0;
        computes = computes || (holds_gpu(process) && process[ProcessField::type].present());
        is_in_mig = is_in_mig || process[ProcessField::gpu_instance].present();
      } else if (uses_gpu(process)) {
        has_other_user = true;
        has_neighbour = has_neighbour ||
                        (holds_gpu(process) && (process[ProcessField::type].present() ||
                                                process[ProcessField::gpu_util].number() > 0.0));
      }
    }
  }
};

// With nobody else there, the job also has the time before its first process and after its last.
Value job_share(const Gpu& gpu, const Split& split, const Company& company) {
  if (company.has_other_user) return split.share_of(company.members);
  if (company.members.empty() || split.is_idle()) return 1 - split.unlisted();
  // From inside one MIG instance the others may not show at all.
  if (company.is_in_mig && (!gpu[GpuField::mem_unattributed].present() || has_unlisted_holder(gpu)))
    return {};
  const Value share = split.share_of(company.members);
  return share.present() ? 1 - split.unlisted() : share;
}

}  // namespace

void JobTracker::note_start(const std::vector<Gpu>& gpus) {
  before_.clear();
  for (const Gpu& gpu : gpus) {
    before_[gpu.index()] = {gpu[GpuField::mem_used].number().value_or(HUGE_VAL),
                            is_idle(gpu) == true};
  }
}

void JobTracker::narrow(JobPids& job) {
  has_identified_ = has_identified_ || !job.own.empty();
  if (has_identified_ && !job.delegates) job.unidentified.clear();
}

bool JobTracker::shows_signs(const Gpu& gpu, bool is_unlistable) const {
  const auto found = before_.find(gpu.index());
  const bool is_new = found != before_.end();
  if (is_unlistable && (!is_new || found->second.was_idle) && is_idle(gpu) == false) return true;
  if (!is_new) return has_unlisted_holder(gpu);
  return !gpu.shares_host_memory() &&
         gpu[GpuField::mem_used].number() > found->second.mebibytes + mebibytes_of_a_newcomer;
}

UseTally JobTracker::rates_of(const Gpu& gpu, const JobPids& job, double watts) const {
  const Split split(gpu);
  const Company company(gpu, job);
  const std::size_t unidentified = company.members.size() - company.identified;
  const bool cannot_list = is_unlistable(gpu, job);
  UseTally rates;
  const auto set = [&](Use use, bool holds) { rates[use] = holds ? 1 : 0; };
  set(Use::seen, true);
  set(Use::identified, company.identified > 0);
  set(Use::computing, company.computes);
  set(Use::unidentified, unidentified > 0);
  set(Use::delegated, unidentified > 0 && job.delegates);
  set(Use::unlistable, cannot_list);
  set(Use::signs, gpu.processes.items.empty() && shows_signs(gpu, cannot_list));
  set(Use::neighbour, company.has_neighbour);
  // Of several that were there before gwatt looked, some are probably not the job's.
  const bool is_crowded = unidentified > 1 && before_.empty();
  const bool has_hidden_holder = !company.members.empty() && has_unlisted_holder(gpu);
  set(Use::shared,
      company.has_other_user || has_hidden_holder || split.unlisted() > 0 || is_crowded);

  rates[Use::all] = watts;
  const auto share = job_share(gpu, split, company).number();
  if (!share) {
    rates[Use::untold] = watts;
    if (!company.has_neighbour) rates[Use::unsure] = watts;
    return rates;
  }
  rates[Use::others] = watts * (1 - *share);
  if (!split.is_idle()) rates[Use::doubt] = watts * model_error(*share);
  if (!company.members.empty()) {
    rates[Use::present] = watts;
    rates[Use::own] = watts * *share;
  }
  return rates;
}

void JobTracker::add(const std::vector<Gpu>& gpus, const JobPids& job, double time, bool is_inside,
                     Ledger& ledger) {
  for (const Gpu& gpu : gpus) {
    // A list that fails for a moment says nothing. The readings on either side stand for that time.
    const bool has_failed =
        gpu.processes.items.empty() && gpu.processes.missing > Reason::no_permission;
    const bool is_asleep = gpu.processes.missing == Reason::asleep;
    if (has_failed && !is_asleep && (!gpu.is(GpuState::ok) || ledger.has_use_of(gpu.index())))
      continue;
    double& watts = last_watts_.try_emplace(gpu.index(), 1).first->second;
    if (const double now = credible_power(gpu).number().value_or(0); now > 0) watts = now;
    UseTally rates = rates_of(gpu, job, watts);
    if (is_asleep) rates[Use::unlistable] = 0;
    const bool shows_job = rates.has(Use::identified) || rates.has(Use::unidentified);
    if (is_inside || shows_job || !ledger.has_use_of(gpu.index()))
      ledger.add_use(gpu.index(), time, rates);
  }
}

}  // namespace gwatt::energy

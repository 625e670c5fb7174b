#include "features/report/summary.hpp"

#include <numeric>

namespace gwatt::app {

Spread Spread::of(const std::vector<Value>& values) {
  double count = 0, average = 0, squares = 0;
  for (const Value& value : values) {
    const auto number = value.number();
    if (!number) return {value, value};
    const double distance = *number - average;
    average += distance / ++count;
    squares += distance * (*number - average);
  }
  return {rounded(average, 1e6),
          count > 1 ? rounded(std::sqrt(squares / (count - 1)), 1e6) : Reason::pending};
}

std::optional<Repeats> Summary::repeats() const {
  if (runs.size() < 2) return std::nullopt;
  const auto spread = [&](const auto& figure) { return Spread::of(mapped(runs, figure)); };
  return Repeats{spread([](const RunSummary& run) { return run.measurement.duration; }),
                 spread([](const RunSummary& run) { return run.measurement.job.energy; }),
                 spread([](const RunSummary& run) { return run.measurement.used.energy; })};
}

const energy::GpuEnergy& Summary::reading_of(int gpu) const {
  return *std::ranges::find(measurement.gpus, gpu, &energy::GpuEnergy::gpu);
}

bool Summary::is_judged() const {
  if (chosen_job && !chosen_job->ending.evidence.empty()) return false;
  return !signal.present() && !has_unplaced_fault &&
         std::ranges::any_of(measurement.counted_gpus(),
                             [&](int gpu) { return gpus.at(gpu).mean_gpu_util.present(); });
}

Value Summary::mean_gpu_util() const {
  const std::vector<int> counted = measurement.counted_gpus();
  if (counted.empty()) return measurement.job.energy;
  Value total = 0.0;
  for (const int gpu : counted) total = sum(total, gpus.at(gpu).mean_gpu_util);
  return rounded(per(total, static_cast<double>(counted.size())), 100);
}

Value Summary::partial_energy() const {
  if (measurement.used.energy.present()) return {};
  double seen = 0;
  for (const energy::GpuEnergy& reading : measurement.gpus) {
    if (!reading.is_counted) continue;
    const bool is_all_own = !reading.is_shared() || !has_job;
    seen += reading.job_energy.number_or(is_all_own ? reading.partial_energy.number_or(0) : 0);
  }
  return unless_zero(rounded(seen, 1e6));
}

ChargedUse Summary::charged_use() const {
  if (has_only_users()) return all_users().charged_use();
  const auto [joules, error] =
      measurement.gpus.empty() ? energy::EnergyTotal(measurement.widest()) : measurement.job;
  Value seconds = 0.0;
  for (const int index : measurement.counted_gpus()) {
    const GpuSummary& gpu = gpus.at(index);
    const energy::GpuEnergy& reading = reading_of(index);
    if (chosen_job && chosen_job->leaves_out_absences) {
      using energy::UsageTerm;
      const energy::UsageSums& use = reading.use;
      const double own =
          use.has(UsageTerm::present) ? use[UsageTerm::own] / use[UsageTerm::present] : 1;
      seconds = sum(seconds, use[UsageTerm::identified] * own);
      continue;
    }
    // Jobs that share a GPU divide its time as they do its energy.
    const double drawn = reading.energy.number_or(0);
    const double share =
        reading.is_shared() && drawn > 0 ? reading.job_energy.number_or(drawn) / drawn : 1;
    seconds = sum(seconds, gpu.place ? std::max(gpu.held.number_or(0), gpu.allocated.number_or(0))
                                     : scaled(measurement.duration, share));
  }
  return {joules, seconds, error};
}

UserSummary Summary::all_users() const {
  UserSummary all;
  for (const auto member :
       {&UserSummary::held, &UserSummary::busy, &UserSummary::energy, &UserSummary::idle_energy,
        &UserSummary::unmeasured, &UserSummary::allocated, &UserSummary::unused}) {
    Value& total = all.*member;
    if (users.empty() && member != &UserSummary::allocated) total = 0.0;
    for (const UserSummary& user : users) {
      if ((user.*member).present()) total = sum(total.number_or(0), user.*member);
    }
  }
  all.is_partial = is_partial;
  return all;
}

std::vector<std::size_t> UsageReport::by_waste() const {
  std::vector<std::size_t> positions(rows.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {},
                    [&](std::size_t row) { return std::pair(-rows[row].usage.wasted(), row); });
  return positions;
}

}  // namespace gwatt::app

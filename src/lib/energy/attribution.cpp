#include "lib/energy/attribution.hpp"

namespace gwatt::energy {
namespace {

bool has_mostly_unknown_share(const UsageSums& use) {
  return use[UsageTerm::unknown_share] > use[UsageTerm::present] + 1e-7;
}

// This is true on a Jetson, which lists its desktop's programs without their type.
bool is_mostly_unknown_alone(const UsageSums& use) {
  return has_mostly_unknown_share(use) &&
         2 * use[UsageTerm::unknown_alone] > use[UsageTerm::unknown_share];
}

// Returns the share to assume for the time in which it was unknown. Time alone on the GPU is no
// evidence for it.
double assumed_share(const UsageSums& use) {
  const double mean =
      use.has(UsageTerm::present) ? use[UsageTerm::own] / use[UsageTerm::present] : 0;
  return mean > 0.99 && use.has(UsageTerm::shared) ? 0.5 : mean;
}

// A job gets what its GPU draws with nobody on it. One of several tasks gets its usual share of
// that.
Value share_in(const UsageSums& use, bool is_a_task) {
  if (!use.has(UsageTerm::all) || has_mostly_unknown_share(use)) return {};
  double others = use[UsageTerm::others] + use[UsageTerm::unknown_share] * (1 - assumed_share(use));
  if (is_a_task && use.has(UsageTerm::present)) {
    const double vacant = use[UsageTerm::all] - use[UsageTerm::others] - use[UsageTerm::own] -
                          use[UsageTerm::unknown_share];
    others += std::max(vacant, 0.0) * (1 - use[UsageTerm::own] / use[UsageTerm::present]);
  }
  return rounded(std::clamp(1 - others / use[UsageTerm::all], 0.0, 1.0), 1e9);
}

EnergyTotal job_part_of(const GpuEnergy& reading) {
  const UsageSums& use = reading.use;
  if (!reading.energy.present() || !use.has(UsageTerm::all))
    return {reading.energy, reading.energy_error};
  const auto share = reading.job_share.number();
  if (!share) return {};
  const double unknown_share =
      use[UsageTerm::unknown_share] * std::max(assumed_share(use), 1 - assumed_share(use));
  const double others_error =
      std::max(use[UsageTerm::others_error] + unknown_share, 0.0) / use[UsageTerm::all];
  return {rounded(scaled(reading.energy, *share), 1e6),
          sum(scaled(reading.energy_error, *share), scaled(reading.energy, others_error))};
}

template <class Predicate>
std::vector<JobGpus::CountedGpu> select_gpus(const Measurement& measurement, bool is_whole,
                                             const Predicate& holds) {
  std::vector<JobGpus::CountedGpu> entries;
  for (const GpuEnergy& reading : measurement.gpus) {
    if (holds(reading))
      entries.push_back({reading.gpu, is_whole || is_mostly_unknown_alone(reading.use)});
  }
  return entries;
}

bool lists_job(const GpuEnergy& reading) {
  return reading.use.has(UsageTerm::identified) || reading.use.has(UsageTerm::via_daemon);
}

JobGpus by_evidence(const Measurement& measurement, const JobScope& scope) {
  using enum Attribution;
  const auto is_visible = [&](const GpuEnergy& reading) {
    return !scope.visible || contains(*scope.visible, reading.gpu);
  };
  const auto visible_with = [&](UsageTerm use, bool is_whole) {
    return select_gpus(measurement, is_whole, [&](const GpuEnergy& reading) {
      return reading.use.has(use) && is_visible(reading) &&
             !(is_whole && reading.use.has(UsageTerm::other_job));
    });
  };

  // A daemon does not pass on CUDA_VISIBLE_DEVICES, so what it starts may be on any GPU.
  auto own = select_gpus(measurement, false, lists_job);
  // GPUs without an energy sensor on which the job only draws are dropped, so that a plot's window
  // on a laptop's integrated GPU does not make the training's energy unknown.
  const auto measurable = select_gpus(measurement, false, [](const GpuEnergy& reading) {
    return lists_job(reading) && (reading.energy.reason() != Reason::unsupported ||
                                  reading.use.has(UsageTerm::computing));
  });
  if (!measurable.empty()) own = measurable;
  if (!own.empty()) {
    const bool has_daemon_process = std::ranges::any_of(
        measurement.gpus,
        [](const GpuEnergy& reading) { return reading.use.has(UsageTerm::via_daemon); });
    const bool has_whole = std::ranges::any_of(own, &JobGpus::CountedGpu::is_whole);
    return {has_daemon_process ? inferred : has_whole ? device : measured, own};
  }
  if (auto found = visible_with(UsageTerm::unidentified, false); !found.empty())
    return {inferred, found};
  if (scope.has_one_gpu) {
    return {device, select_gpus(measurement, true, [&](const GpuEnergy& reading) {
              return is_visible(reading) && !reading.use.has(UsageTerm::other_job);
            })};
  }
  if (auto found = visible_with(UsageTerm::unexplained_activity, true); !found.empty())
    return {inferred, found};
  return {device, visible_with(UsageTerm::unlistable, true)};
}

}  // namespace

JobGpus find_job_gpus(const Measurement& measurement, const JobScope& scope) {
  if (!scope.is_whole) {
    JobGpus found = by_evidence(measurement, scope);
    found.sharers = scope.sharers;
    if (found.sharers > 1 && found.basis == Attribution::device)
      found.basis = Attribution::inferred;
    if (!found.entries.empty()) return found;
  }
  return {Attribution::device, select_gpus(measurement, true, [&](const GpuEnergy& reading) {
            return scope.is_whole || contains(scope.fallback, reading.gpu);
          })};
}

std::vector<int> gpus_of_others(const Measurement& measurement) {
  std::vector<int> gpus;
  for (const GpuEnergy& reading : measurement.gpus) {
    if (!lists_job(reading) && !reading.use.has(UsageTerm::unidentified))
      gpus.push_back(reading.gpu);
  }
  return gpus.size() < measurement.gpus.size() ? gpus : std::vector<int>();
}

void attribute(Measurement& measurement, const JobGpus& gpus) {
  measurement.job = measurement.used = {0.0, 0.0};
  measurement.attribution = gpus.basis;
  const auto add = [](EnergyTotal& total, const Value& energy, const Value& error) {
    // Sensors of one make may err in the same direction, so their errors are summed.
    total = {sum(total.energy, energy), sum(total.error, error)};
  };
  for (GpuEnergy& reading : measurement.gpus) {
    const auto entry = std::ranges::find(gpus.entries, reading.gpu, &JobGpus::CountedGpu::gpu);
    reading.is_counted = entry != gpus.entries.end();
    reading.job_energy = reading.job_share = Reason::no_process;
    if (!reading.is_counted) continue;
    const bool is_own_process = !entry->is_whole && reading.use.has(UsageTerm::identified);
    reading.job_share = share_in(reading.use, gpus.sharers > 1 && is_own_process);
    EnergyTotal part =
        entry->is_whole ? EnergyTotal{reading.energy, reading.energy_error} : job_part_of(reading);
    // Tasks whose processes cannot be told apart all see the same, and get even parts of it.
    if (gpus.sharers > 1 && !is_own_process) {
      part = {rounded(scaled(part.energy, 1, gpus.sharers), 1e6),
              rounded(scaled(part.error, 1, gpus.sharers), 1e6)};
      reading.job_share =
          rounded(scaled(entry->is_whole ? Value(1.0) : reading.job_share, 1, gpus.sharers), 1e9);
    }
    reading.job_energy = part.energy;
    add(measurement.job, part.energy, part.error);
    add(measurement.used, reading.energy, reading.energy_error);
    if (gpus.basis == Attribution::measured && reading.is_shared())
      measurement.attribution = Attribution::shared;
  }
  if (!gpus.entries.empty()) return;
  // GPUs that never answered do not show that the job was on none of them.
  Value why = measurement.gpus.empty() ? Reason::unsupported : Reason::no_process;
  const auto is_unseen = [](const GpuEnergy& reading) {
    return !reading.use.has(UsageTerm::seen) && !reading.energy.present();
  };
  if (!measurement.gpus.empty() && std::ranges::all_of(measurement.gpus, is_unseen))
    why = measurement.gpus.front().energy;
  measurement.job = measurement.used = {why, why};
  measurement.attribution.reset();
}

}  // namespace gwatt::energy

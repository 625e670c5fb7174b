#include "lib/energy/attribution.hpp"

#include <algorithm>

namespace gwatt::energy {
namespace {

bool is_mostly_untold(const UseTally& use) { return use[Use::untold] > use[Use::present] + 1e-7; }

// As on a Jetson, which lists its desktop's programs without saying what they are for.
bool is_mostly_unsure(const UseTally& use) {
  return is_mostly_untold(use) && 2 * use[Use::unsure] > use[Use::untold];
}

// For the time in which it could not be told. Time alone on the GPU says nothing of it.
double assumed_share(const UseTally& use) {
  const double mean = use.has(Use::present) ? use[Use::own] / use[Use::present] : 0;
  return mean > 0.99 && use.has(Use::shared) ? 0.5 : mean;
}

Value share_in(const UseTally& use) {
  if (!use.has(Use::all) || is_mostly_untold(use)) return {};
  const double others = use[Use::others] + use[Use::untold] * (1 - assumed_share(use));
  return rounded(std::clamp(1 - others / use[Use::all], 0.0, 1.0), 1e9);
}

Total job_part_of(const GpuReading& reading) {
  const UseTally& use = reading.use;
  if (!reading.energy.present() || !use.has(Use::all))
    return {reading.energy, reading.energy_error};
  const auto share = reading.job_share.number();
  if (!share) return {};
  const double untold = use[Use::untold] * std::max(assumed_share(use), 1 - assumed_share(use));
  const double doubt = std::max(use[Use::doubt] + untold, 0.0) / use[Use::all];
  return {rounded(scaled(reading.energy, *share), 1e6),
          sum(scaled(reading.energy_error, *share), scaled(reading.energy, doubt))};
}

template <class Predicate>
std::vector<JobGpus::Entry> those(const Measurement& measurement, bool is_whole,
                                  const Predicate& holds) {
  std::vector<JobGpus::Entry> entries;
  for (const GpuReading& reading : measurement.gpus) {
    if (holds(reading)) entries.push_back({reading.gpu, is_whole || is_mostly_unsure(reading.use)});
  }
  return entries;
}

bool lists_job(const GpuReading& reading) {
  return reading.use.has(Use::identified) || reading.use.has(Use::delegated);
}

JobGpus by_evidence(const Measurement& measurement, const JobScope& scope) {
  using enum Attribution;
  const auto is_visible = [&](const GpuReading& reading) {
    return !scope.visible || std::ranges::count(*scope.visible, reading.gpu) > 0;
  };
  const auto visible_with = [&](Use use, bool is_whole) {
    return those(measurement, is_whole, [&](const GpuReading& reading) {
      return reading.use.has(use) && is_visible(reading) &&
             !(is_whole && reading.use.has(Use::neighbour));
    });
  };

  // A daemon does not pass on CUDA_VISIBLE_DEVICES, so what it starts may be on any GPU.
  auto own = those(measurement, false, lists_job);
  // A plot's window on a laptop's integrated GPU does not make the training's energy unknown.
  const auto measurable = those(measurement, false, [](const GpuReading& reading) {
    return lists_job(reading) &&
           (reading.energy.reason() != Reason::unsupported || reading.use.has(Use::computing));
  });
  if (!measurable.empty()) own = measurable;
  if (!own.empty()) {
    const bool has_delegate = std::ranges::any_of(measurement.gpus, [](const GpuReading& reading) {
      return reading.use.has(Use::delegated);
    });
    const bool has_whole = std::ranges::any_of(own, &JobGpus::Entry::is_whole);
    return {has_delegate ? inferred : has_whole ? device : measured, own};
  }
  if (auto found = visible_with(Use::unidentified, false); !found.empty()) return {inferred, found};
  if (scope.has_one_gpu) {
    return {device, those(measurement, true, [&](const GpuReading& reading) {
              return is_visible(reading) && !reading.use.has(Use::neighbour);
            })};
  }
  if (auto found = visible_with(Use::signs, true); !found.empty()) return {inferred, found};
  return {device, visible_with(Use::unlistable, true)};
}

}  // namespace

JobGpus find_job_gpus(const Measurement& measurement, const JobScope& scope) {
  if (!scope.is_whole) {
    JobGpus found = by_evidence(measurement, scope);
    if (!found.entries.empty()) return found;
  }
  return {Attribution::device, those(measurement, true, [&](const GpuReading& reading) {
            return scope.is_whole || std::ranges::count(scope.fallback, reading.gpu) > 0;
          })};
}

std::vector<int> gpus_of_others(const Measurement& measurement) {
  std::vector<int> gpus;
  for (const GpuReading& reading : measurement.gpus) {
    if (!lists_job(reading) && !reading.use.has(Use::unidentified)) gpus.push_back(reading.gpu);
  }
  return gpus.size() < measurement.gpus.size() ? gpus : std::vector<int>();
}

void attribute(Measurement& measurement, const JobGpus& gpus) {
  measurement.job = measurement.used = {0.0, 0.0};
  measurement.attribution = gpus.basis;
  const auto add = [](Total& total, const Value& energy, const Value& error) {
    // Sensors of one make may well err the same way, so their errors add up.
    total = {sum(total.energy, energy), sum(total.error, error)};
  };
  for (GpuReading& reading : measurement.gpus) {
    const auto entry = std::ranges::find(gpus.entries, reading.gpu, &JobGpus::Entry::gpu);
    reading.is_counted = entry != gpus.entries.end();
    reading.job_energy = reading.job_share = Reason::no_process;
    if (!reading.is_counted) continue;
    reading.job_share = share_in(reading.use);
    const Total part =
        entry->is_whole ? Total{reading.energy, reading.energy_error} : job_part_of(reading);
    reading.job_energy = part.energy;
    add(measurement.job, part.energy, part.error);
    add(measurement.used, reading.energy, reading.energy_error);
    if (gpus.basis == Attribution::measured && reading.is_shared())
      measurement.attribution = Attribution::shared;
  }
  if (!gpus.entries.empty()) return;
  // GPUs that never answered do not show that the job was on none of them.
  Value why = measurement.gpus.empty() ? Reason::unsupported : Reason::no_process;
  const auto is_unseen = [](const GpuReading& reading) {
    return !reading.use.has(Use::seen) && !reading.energy.present();
  };
  if (!measurement.gpus.empty() && std::ranges::all_of(measurement.gpus, is_unseen))
    why = measurement.gpus.front().energy;
  measurement.job = measurement.used = {why, why};
  measurement.attribution.reset();
}

}  // namespace gwatt::energy

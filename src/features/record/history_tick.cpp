#include "features/record/history_tick.hpp"

#include "pipeline/privacy.hpp"

namespace gwatt::app {
namespace {

void keep_digits(Value& value, int digits) {
  const double number = value.number_or(0);
  if (number < 1e-6) return;
  const double decimals = decimals_for(number, digits);
  // Only whole powers of ten are exact.
  const double factor = std::pow(10.0, std::abs(decimals));
  value = decimals >= 0 ? rounded(value, factor) : scaled(rounded(number / factor), factor);
}

// Random digits cannot be compressed, and these are most of a history's size.
void round_readings(Gpu& gpu) {
  using Field = GpuField;
  for (const Field field : {Field::power, Field::power_mean, Field::module_power})
    keep_digits(gpu[field], 4);
  gpu[Field::energy] = rounded(gpu[Field::energy], 10);
  for (const Field field :
       {Field::pci_tx, Field::pci_rx, Field::nvlink_tx, Field::nvlink_rx, Field::sm_activity,
        Field::sm_occupancy, Field::tensor_activity, Field::mem_bandwidth_util})
    keep_digits(gpu[field], 2);
}

}  // namespace

void reduce_for_history(Tick& tick, bool is_shared) {
  Snapshot& snapshot = tick.snapshot;
  tick.run_events.clear();
  snapshot.host.cores.clear();
  for (Gpu& gpu : snapshot.gpus) round_readings(gpu);
  if (!is_shared) return;
  redact_commands(snapshot);
  snapshot.notices.clear();
  snapshot.host.engines.clear();
}

}  // namespace gwatt::app

#include "pipeline/origins/machine_origin.hpp"

#include "lib/os/environment.hpp"

namespace gwatt::app {

MachineOrigin::MachineOrigin(const SourceOptions& options, Warn warn)
    : Origin(std::move(warn)),
      settings_(options.settings),
      selection_(live_selection(options)),
      monitor_(settings_) {
  if (!selection_) return;
  const GpuSelection& selection = *selection_;
  const Snapshot present = monitor_.sample(selection.query());
  warn_once(present.notices);
  chosen_gpus_ = monitor_.resolve(selection, present);
}

void MachineOrigin::warm_up(const Query& query) {
  std::vector<Gpu> none;
  const bool asks_scheduler = query.allocations && !settings_.demo;
  if (asks_scheduler) allocations_.describe(none, /*waits=*/false);
  monitor_.warm_up(for_chosen_gpus(query));
  if (asks_scheduler) allocations_.describe(none, /*waits=*/true);
}

Snapshot MachineOrigin::sample(const Query& query) {
  Snapshot snapshot = monitor_.sample(for_chosen_gpus(query));
  if (query.allocations && !settings_.demo) allocations_.describe(snapshot.gpus, !query.interval);
  return snapshot;
}

Query MachineOrigin::for_chosen_gpus(Query query) const {
  query.gpus = chosen_gpus_;
  return query;
}

std::optional<std::vector<int>> MachineOrigin::usable_gpus() {
  if (!os::get_env("CUDA_VISIBLE_DEVICES")) return std::nullopt;
  const GpuSelection visible("visible");
  return monitor_.usable_gpus(visible, monitor_.sample(visible.query()));
}

std::string MachineOrigin::why_no_gpu(const Snapshot& empty) const {
  if (chosen_gpus_ && chosen_gpus_->empty()) return no_visible_gpu;
  std::string cause = text::join(empty.notices.empty() ? empty.hints : empty.notices, ". ");
  if (cause.empty()) {
    const bool lacks_nvml = !settings_.sysroot.empty() && settings_.nvml.empty() && !settings_.demo;
    cause = lacks_nvml ? "The system root has none, and NVML is loaded only if --nvml names it"
                       : "No driver lists one";
  }
  const bool is_simulated = settings_.demo || empty.simulated;
  return "no GPU found. " + cause + (is_simulated ? "." : ". Try --demo to see simulated GPUs.");
}

}  // namespace gwatt::app

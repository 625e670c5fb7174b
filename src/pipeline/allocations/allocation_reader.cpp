#include "pipeline/allocations/allocation_reader.hpp"

#include <mutex>

#include "lib/os/background.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/steady_condition.hpp"
#include "pipeline/allocations/job_mapping.hpp"
#include "pipeline/allocations/kubelet_devices.hpp"
#include "pipeline/allocations/slurm_config.hpp"
#include "pipeline/allocations/slurm_jobs.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration min_reading_interval = 450ms, max_wait = 2s;

void merge(Listing<DeviceAllocation> more, Listing<DeviceAllocation>& all) {
  append_all(all.items, std::move(more.items));
  if (more.missing != Reason::unsupported && all.missing <= Reason::unsupported)
    all.missing = more.missing;
}

}  // namespace

struct AllocationReader::SharedState {
  explicit SharedState(SystemRoot given) : root(std::move(given)) {}

  // A node may get its configuration, or its first pod, after gwatt has started.
  bool find_sources() {
    if (!slurm && find_slurm_conf(root)) {
      if (std::optional<AskSlurm> ask = find_slurm_commands()) slurm.emplace(root, std::move(*ask));
    }
    if (!kubelet && KubeletDevices::is_readable(root)) kubelet.emplace(root);
    return slurm || kubelet || !mapping_directory.empty();
  }

  // Slurm comes first, since it knows more of a job than the mapping directory does.
  Listing<DeviceAllocation> read_sources() {
    Listing<DeviceAllocation> all;
    try {
      if (slurm) merge(slurm->read(os::Clock::now()), all);
      if (kubelet) merge(kubelet->read(), all);
      if (!mapping_directory.empty()) merge(read_job_mapping(mapping_directory), all);
    } catch (const std::exception&) {
      all.missing = Reason::error;
    }
    return all;
  }

  // While `is_reading`, only the reading thread uses these.
  SystemRoot root;
  std::optional<SlurmJobs> slurm;
  std::optional<KubeletDevices> kubelet;
  std::string mapping_directory = os::get_env(job_mapping_variable).value_or("");

  std::mutex mutex;
  os::SteadyCondition changed;
  bool is_reading = false;
  os::Instant asked_at;
  std::optional<Listing<DeviceAllocation>> latest;
};

AllocationReader::AllocationReader(const SystemRoot& root)
    : state_(std::make_shared<SharedState>(root)) {}

void AllocationReader::describe(std::vector<Gpu>& gpus, bool waits) {
  SharedState& state = *state_;
  std::unique_lock lock(state.mutex);
  const os::Instant now = os::Clock::now();
  if (!state.is_reading && now >= next_reading_) {
    next_reading_ = now + min_reading_interval;
    state.asked_at = now;
    state.is_reading = state.find_sources() && os::run_in_background([kept = state_] {
                         Listing<DeviceAllocation> listing = kept->read_sources();
                         const std::lock_guard guard(kept->mutex);
                         kept->latest = std::move(listing);
                         kept->is_reading = false;
                         kept->changed.notify_all();
                       });
  }
  if (waits && state.is_reading)
    state.changed.wait_for(lock, state.asked_at + max_wait - now,
                           [&] { return !state.is_reading; });
  if (state.latest) assign_allocations(*state.latest, gpus);
  // An answer that is overdue may be about a new job.
  const bool is_overdue =
      state.is_reading && (!state.latest || os::Clock::now() >= state.asked_at + max_wait);
  for (Gpu& gpu : gpus) {
    if (is_overdue) gpu.allocations.missing = Reason::stalled;
  }
}

}  // namespace gwatt::app

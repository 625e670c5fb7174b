#include "lib/sources/nvml/nvml_source.hpp"

#include <algorithm>

#include "lib/health/advice.hpp"
#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

using nvml::StartFailure;
using nvml::StartStage;
using nvml::Status;

// Without persistence mode, the driver takes up to this long to attach each GPU.
constexpr os::Duration attach_time = 3s;

std::string explain_refusal(Status status) {
  switch (status) {
    case Status::driver_not_loaded:
      return health::for_this_user(
          "NVIDIA's kernel driver is not loaded. Load it (`sudo modprobe nvidia`), or start the "
          "container with `--gpus all`");
    case Status::version_mismatch:
      return "NVIDIA's library and kernel driver differ in version, as after an upgrade. Reboot";
    case Status::no_permission:
    case Status::operating_system:
      return "NVIDIA's driver refuses this user. Check the permissions of /dev/nvidia*";
    case Status::unknown:
      return "NVIDIA's driver fails with an unknown error. In a container, this means that it "
             "lost its devices: restart it";
    default:
      return "NVIDIA's driver fails to start with NVML error " +
             std::to_string(static_cast<int>(status)) + ". See whether nvidia-smi works";
  }
}

std::string explain(const StartFailure& failure) {
  switch (failure.stage) {
    case StartStage::setup: return failure.explanation;
    case StartStage::library:
      return text::contains(failure.explanation, "libnvidia-ml.so.1: cannot open shared object")
                 ? "NVIDIA's driver library, libnvidia-ml.so.1, is not installed"
                 : "NVIDIA's driver library does not load: " + failure.explanation;
    case StartStage::driver: return explain_refusal(failure.status);
    case StartStage::crash:
      return "NVIDIA's driver library crashes as it starts. Reinstall the driver";
    case StartStage::silence: break;
  }
  return "NVIDIA's driver does not answer. Look for Xid errors in `dmesg`";
}

bool is_idle(const Gpu& gpu) {
  return gpu[GpuField::gpu_util].number() == 0.0 &&
         std::ranges::none_of(gpu.processes.items, is_compute_process);
}

// Returns the NVIDIA GPUs that no other driver has taken. They are sorted by address, as in NVML.
std::vector<PciDevice> find_cards(const SystemRoot& root) {
  std::vector<PciDevice> cards = find_devices(root, nvidia_vendor, display_class);
  std::erase_if(
      cards, [](const PciDevice& card) { return !card.driver.empty() && card.driver != "nvidia"; });
  return cards;
}

}  // namespace

NvmlSource::NvmlSource(NvmlSetup setup)
    : setup_(std::move(setup)),
      root_(setup_.root.value_or(SystemRoot())),
      cards_(setup_.root ? find_cards(root_) : std::vector<PciDevice>()),
      cards_sleep_(!cards_.empty() &&
                   std::ranges::all_of(
                       cards_, [&](const PciDevice& card) { return card.known_to_sleep(root_); })),
      probe_(setup_.probe_program, setup_.library, attach_time * static_cast<int>(cards_.size())) {}

void NvmlSource::sample(const Query& query, Snapshot& snapshot) {
  std::vector<std::string> sleeping;
  for (const PciDevice& card : cards_) {
    if (card.asleep(root_)) sleeping.push_back(card.address);
  }
  const bool all_asleep = !cards_.empty() && sleeping.size() == cards_.size();
  if (all_asleep) sleep_policy_.record_asleep();
  if (all_asleep || sleep_policy_.should_release(os::Clock::now())) {
    probe_.release();
    sample_unread(query, all_asleep, snapshot);
  } else {
    sample_awake(query, sleeping, snapshot);
  }
  snapshot.simulated = snapshot.simulated || probe_.simulated();
}

void NvmlSource::sample_awake(const Query& query, const std::vector<std::string>& sleeping,
                              Snapshot& snapshot) {
  const auto asleep = [&](std::size_t gpu) {
    return !sleeping.empty() && contains(sleeping, address_of(gpu));
  };
  nvml::ProbeRequest request;
  request.gpu_fields = query.gpu_fields;
  request.process_fields = query.process_fields;
  request.mig_fields = query.mig_fields;
  if (cards_sleep_) request.process_fields.add(ProcessField::pid);
  for (std::size_t gpu = 0; gpu < nvml::max_gpus; ++gpu) {
    request.gpus[gpu] = query.wants_gpu(static_cast<int>(gpu)) && !asleep(gpu);
  }
  const os::Instant time = os::Clock::now();
  probe_.exchange(request, query.interval, query.deadline);

  explain_failure(snapshot);
  bool all_idle = true;
  for (std::size_t gpu = 0; gpu < listed_gpus(); ++gpu) {
    if (!query.wants_gpu(static_cast<int>(gpu))) continue;
    GpuState state = gpu < probe_.gpu_count() ? probe_.state(gpu) : GpuState::stalled;
    if (asleep(gpu)) state = GpuState::asleep;
    snapshot.gpus.push_back(gpu_at(gpu, time, state));
    if (probe_.keeps_crashing(gpu)) {
      snapshot.notices.push_back("NVIDIA's driver library keeps crashing on its GPU " +
                                 std::to_string(gpu) + ", so some fields are left out");
    }
    all_idle = all_idle && (state == GpuState::asleep || is_idle(snapshot.gpus.back()));
  }
  if (cards_sleep_) sleep_policy_.record_awake(all_idle, time);
  for (const XidEvent& event : probe_.take_events()) snapshot.events.push_back(event);
}

void NvmlSource::explain_failure(Snapshot& snapshot) const {
  const auto& failure = probe_.failure();
  if (!failure) return;
  if (failure->stage == StartStage::setup) throw Error(Failure::usage, explain(*failure));
  snapshot.nvml_failure = static_cast<int>(failure->status);
  const bool never_had_gpus = probe_.gpu_count() == 0;
  if (failure->stage == StartStage::library && !setup_.library.empty() && never_had_gpus) {
    throw Error(Failure::failed, "cannot load " + setup_.library +
                                     " as NVML: " + failure->explanation +
                                     ". Give --nvml or GWATT_NVML a libnvidia-ml.so.1");
  }
  const bool not_needed = never_had_gpus && cards_.empty() && setup_.library.empty() &&
                          failure->stage <= StartStage::driver;
  (not_needed ? snapshot.hints : snapshot.notices).push_back(explain(*failure));
}

void NvmlSource::sample_unread(const Query& query, bool asleep, Snapshot& snapshot) {
  for (std::size_t gpu = 0; gpu < std::max(probe_.gpu_count(), cards_.size()); ++gpu) {
    if (!query.wants_gpu(static_cast<int>(gpu))) continue;
    Gpu unread = gpu_at(gpu, os::Clock::now(), GpuState::asleep);
    // A released GPU is still `ok` until it falls asleep, but has no readings.
    if (!asleep) unread.set_state(GpuState::ok);
    snapshot.gpus.push_back(std::move(unread));
  }
}

// If the driver hangs or crashes as it starts, the GPUs are taken from sysfs.
std::size_t NvmlSource::listed_gpus() const {
  const auto& failure = probe_.failure();
  const bool is_unresponsive = failure && failure->stage >= StartStage::crash;
  return probe_.gpu_count() == 0 && is_unresponsive ? cards_.size() : probe_.gpu_count();
}

std::string NvmlSource::address_of(std::size_t gpu) const {
  // In a container sysfs shows more cards than NVML does, so their positions do not correspond.
  const bool same_list = probe_.gpu_count() == 0 || probe_.gpu_count() == cards_.size();
  std::string guess = same_list && gpu < cards_.size() ? cards_[gpu].address : "";
  if (gpu >= probe_.gpu_count()) return guess;
  return probe_.cache(gpu).known(GpuField::pci_address).text_or(guess);
}

Gpu NvmlSource::gpu_at(std::size_t gpu, os::Instant time, GpuState state) {
  Gpu result = gpu < probe_.gpu_count() ? probe_.cache(gpu).at(time, state)
                                        : nvml::GpuCache().at(time, state);
  result[GpuField::gpu] = static_cast<double>(gpu);
  result[GpuField::vendor] = std::string("nvidia");
  if (state == GpuState::lost && gpu < probe_.gpu_count() && probe_.needs_reset(gpu))
    result[GpuField::recovery_action] = std::string("reset");
  const std::string address = address_of(gpu);
  if (!address.empty()) result[GpuField::pci_address] = address;
  const PciDevice* const card = find_by(cards_, address, &PciDevice::address);
  if (!result[GpuField::name].present() && card != nullptr && !card->ids.empty()) {
    const auto [entry, is_new] = names_by_ids_.try_emplace(card->ids);
    if (is_new) entry->second = card->product_name(root_, "NVIDIA");
    result[GpuField::name] = entry->second;
  }
  return result;
}

}  // namespace gwatt

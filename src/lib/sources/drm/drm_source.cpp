#include "lib/sources/drm/drm_source.hpp"

#include "lib/model/packet.hpp"

namespace gwatt {
namespace {

// A read that wakes a GPU takes some tenths of a second.
constexpr os::Duration min_read_timeout = std::chrono::milliseconds(400);
constexpr os::Duration max_read_timeout = std::chrono::seconds(1);

std::unique_ptr<drm::DrmCard> make_card(const SystemRoot& root, const std::string& driver) {
  if (driver == "amdgpu" || driver == "radeon") return drm::make_amd_card(root);
  return driver == "i915" || driver == "xe" ? drm::make_intel_card(root) : nullptr;
}

}  // namespace

void DrmSource::sample(const Query& query, Snapshot& snapshot) {
  const os::Instant now = os::Clock::now();
  if (rescan_.due(now)) rediscover(now);
  const std::size_t first = snapshot.gpus.size();
  bool list_processes = false;
  for (CardState& state : cards_) {
    state.was_read = false;
    if (!query.wants_gpu(state.identity.index())) continue;
    const Gpu& gpu = snapshot.gpus.emplace_back(read(state, query, now));
    const bool lacks_util = query.gpu_fields.has(GpuField::gpu_util) &&
                            state.pci.driver != "radeon" &&
                            gpu[GpuField::gpu_util].reason() == Reason::unsupported;
    list_processes =
        list_processes ||
        (state.was_read && (query.process_fields.has(ProcessField::pid) || lacks_util));
  }
  if (!list_processes || !query.may_list_processes) return;
  std::set<std::string> skipped_nodes;
  for (const CardState& state : cards_) {
    if (!state.was_read) skipped_nodes.insert(state.nodes.begin(), state.nodes.end());
  }
  processes_.list(std::span(snapshot.gpus).subspan(first), skipped_nodes);
}

void DrmSource::rediscover(os::Instant now) {
  for (CardState& state : cards_) state.gone = true;
  for (const auto& [address, found] : drm::cards_by_address(root_)) {
    const auto& [card, pci] = found;
    CardState* state = find_by(cards_, address, [](const auto& one) { return one.pci.address; });
    if (state == nullptr) {
      auto files = std::make_unique<drm::SensorFiles>(helper_);
      std::unique_ptr<drm::DrmCard> reader = make_card(root_.with_reader(*files), pci.driver);
      if (!reader) continue;
      state = &cards_.emplace_back();
      state->files = std::move(files);
      state->card = std::move(reader);
      state->identity[GpuField::gpu] = static_cast<double>(cards_.size() - 1);
      state->identity[GpuField::pci_address] = address;
      state->identity[GpuField::driver] = pci.driver;
    }
    state->pci = pci;
    state->gone = false;
    state->confirmed_at = now;
    state->nodes = os::list_directory(root_.path_of(pci.directory + "/drm"));
    state->can_sleep = pci.known_to_sleep(root_);
    if (!state->card->discover(card, pci, state->identity)) rescan_.retry_soon();
  }
  if (!cards_.empty()) processes_.discover();
}

// The address is checked too, since the kernel reuses a card's number for the next new GPU.
bool DrmSource::is_gone(CardState& state, const Value& runtime_status, os::Instant now) const {
  if (!state.gone && now - state.confirmed_at > std::chrono::milliseconds(500)) {
    state.gone = PciDevice::read(root_, state.pci.directory).address != state.pci.address;
    state.confirmed_at = now;
  }
  state.gone = state.gone || (!runtime_status.present() && !root_.exists(state.pci.directory));
  return state.gone;
}

Gpu DrmSource::read(CardState& state, const Query& query, os::Instant now) {
  Gpu gpu = state.identity;
  const Value status = root_.text(state.pci.directory + "/power/runtime_status");
  if (is_gone(state, status, now)) {
    gpu.set_state(GpuState::lost);
    rescan_.retry_soon();
    return gpu;
  }
  if (means_asleep(status) || state.sleep_policy.should_release(now)) {
    gpu.set_state(GpuState::asleep);
    if (means_asleep(status)) {
      state.sleep_policy.record_asleep();
    } else {
      gpu.set_state(GpuState::ok);
    }
    return gpu;
  }
  FieldSet<GpuField> wanted = query.gpu_fields;
  if (state.can_sleep) wanted.add(GpuField::gpu_util);
  gpu.set_state(GpuState::ok);
  // Half of the time until a deadline is left for the GPUs that follow.
  const os::Duration timeout =
      query.deadline ? std::max<os::Duration>((*query.deadline - os::Clock::now()) / 2, 100ms)
                     : std::clamp(query.interval.value_or(max_read_timeout), min_read_timeout,
                                  max_read_timeout);
  if (!state.files->sample(PacketWriter().put(wanted).bytes(), timeout,
                           [&] { state.card->read(wanted, gpu); })) {
    gpu.set_state(GpuState::stalled);
    return gpu;
  }
  state.was_read = true;
  if (state.can_sleep)
    state.sleep_policy.record_awake(gpu[GpuField::gpu_util].number() == 0.0, now);
  return gpu;
}

}  // namespace gwatt

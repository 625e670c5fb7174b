#include "lib/sources/drm/drm_source.hpp"

#include <algorithm>

#include "lib/model/packet.hpp"
#include "lib/os/file.hpp"
#include "lib/sources/drm/amd_card.hpp"
#include "lib/sources/drm/card_files.hpp"
#include "lib/sources/drm/intel_card.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

// A read that wakes a GPU takes some tenths of a second.
constexpr os::Duration shortest_patience = std::chrono::milliseconds(400);
constexpr os::Duration longest_patience = std::chrono::seconds(1);

std::unique_ptr<drm::Card> make_card(const SystemRoot& root, const std::string& driver) {
  if (driver == "amdgpu" || driver == "radeon") return drm::make_amd_card(root);
  return driver == "i915" || driver == "xe" ? drm::make_intel_card(root) : nullptr;
}

}  // namespace

void DrmSource::sample(const Query& query, Snapshot& snapshot) {
  const os::Instant now = os::Clock::now();
  if (rescan_.due(now)) rediscover(now);
  const std::size_t first = snapshot.gpus.size();
  bool list_processes = false;
  for (Slot& slot : slots_) {
    slot.was_read = false;
    if (!query.wants_gpu(slot.identity.index())) continue;
    const Gpu& gpu = snapshot.gpus.emplace_back(read(slot, query, now));
    const bool lacks_util = query.gpu_fields.has(GpuField::gpu_util) &&
                            slot.pci.driver != "radeon" &&
                            gpu[GpuField::gpu_util].reason() == Reason::unsupported;
    list_processes = list_processes ||
                     (slot.was_read && (query.process_fields.has(ProcessField::pid) || lacks_util));
  }
  if (!list_processes || !query.may_list_processes) return;
  std::set<std::string> resting_nodes;
  for (const Slot& slot : slots_) {
    if (!slot.was_read) resting_nodes.insert(slot.nodes.begin(), slot.nodes.end());
  }
  processes_.list(std::span(snapshot.gpus).subspan(first), resting_nodes);
}

void DrmSource::rediscover(os::Instant now) {
  for (Slot& slot : slots_) slot.gone = true;
  for (const auto& [address, found] : drm::cards_by_address(root_)) {
    const auto& [card, pci] = found;
    auto slot = std::ranges::find(slots_, address, [](const Slot& one) { return one.pci.address; });
    if (slot == slots_.end()) {
      auto files = std::make_unique<drm::SensorFiles>(helper_);
      std::unique_ptr<drm::Card> reader = make_card(root_.through(*files), pci.driver);
      if (!reader) continue;
      slot = slots_.emplace(slots_.end());
      slot->files = std::move(files);
      slot->card = std::move(reader);
      slot->identity[GpuField::gpu] = static_cast<double>(slots_.size() - 1);
      slot->identity[GpuField::pci_address] = address;
      slot->identity[GpuField::driver] = pci.driver;
    }
    slot->pci = pci;
    slot->gone = false;
    slot->confirmed_at = now;
    slot->nodes = os::list_directory(root_.path_of(pci.directory + "/drm"));
    slot->can_sleep = pci.known_to_sleep(root_);
    if (!slot->card->discover(card, pci, slot->identity)) rescan_.hurry();
  }
  if (!slots_.empty()) processes_.discover();
}

// The kernel gives a card's number to the next GPU that comes, so the directory alone proves
// little.
bool DrmSource::is_gone(Slot& slot, const Value& runtime_status, os::Instant now) const {
  if (!slot.gone && now - slot.confirmed_at > std::chrono::milliseconds(500)) {
    slot.gone = PciDevice::read(root_, slot.pci.directory).address != slot.pci.address;
    slot.confirmed_at = now;
  }
  slot.gone = slot.gone || (!runtime_status.present() && !root_.exists(slot.pci.directory));
  return slot.gone;
}

Gpu DrmSource::read(Slot& slot, const Query& query, os::Instant now) {
  Gpu gpu = slot.identity;
  const Value status = root_.text(slot.pci.directory + "/power/runtime_status");
  if (is_gone(slot, status, now)) {
    gpu.set_state(GpuState::lost);
    rescan_.hurry();
    return gpu;
  }
  if (means_asleep(status) || slot.sleep_policy.letting_go(now)) {
    gpu.set_state(GpuState::asleep);
    if (means_asleep(status)) {
      slot.sleep_policy.saw_asleep();
    } else {
      gpu.set_state(GpuState::ok);
    }
    return gpu;
  }
  FieldSet<GpuField> wanted = query.gpu_fields;
  if (slot.can_sleep) wanted.add(GpuField::gpu_util);
  gpu.set_state(GpuState::ok);
  const os::Duration patience =
      std::clamp(query.interval.value_or(longest_patience), shortest_patience, longest_patience);
  if (!slot.files->sample(PacketWriter().put(wanted).bytes(), patience,
                          [&] { slot.card->read(wanted, gpu); })) {
    gpu.set_state(GpuState::stalled);
    return gpu;
  }
  slot.was_read = true;
  if (slot.can_sleep) slot.sleep_policy.saw_awake(gpu[GpuField::gpu_util].number() == 0.0, now);
  return gpu;
}

}  // namespace gwatt

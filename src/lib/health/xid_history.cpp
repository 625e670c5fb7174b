#include "lib/health/xid_history.hpp"

#include "lib/health/rules.hpp"

namespace gwatt::health {
namespace {

constexpr double hour = 3600, day = 24 * hour;
constexpr std::size_t max_devices = 1024, max_xids_per_device = 256;
// NVIDIA's NVSentinel escalates at this many in a day.
constexpr std::size_t suspicious_bursts = 5;
constexpr std::uint64_t xid_work_cancelled = 45;
// The Xids of one fault come within this time.
constexpr double incident_seconds = 180;

double lifetime_of(HealthStatus status) {
  if (status == HealthStatus::fail) return 3 * day;
  return status == HealthStatus::warn ? day : hour;
}

HealthReason switch_reason(const KernelMessage& message) {
  return {"sxid", message.is_fatal ? HealthStatus::fail : HealthStatus::ok,
          message.is_fatal ? HealthAction::reboot : HealthAction::none,
          "SXid " + std::to_string(message.code) + (message.is_fatal ? ", fatal" : ", non-fatal") +
              " NVSwitch error",
          ""};
}

}  // namespace

void XidHistory::add(const KernelMessage& message, bool is_witnessed) {
  if (message.kind == KernelMessage::Kind::boot) return devices_.clear();
  if (message.kind == KernelMessage::Kind::driver_start) return forget_earlier_driver();
  if (message.kind == KernelMessage::Kind::gpu_reset) return forget(message.device);
  if (devices_.size() >= max_devices && !devices_.contains(message.device)) return;
  auto& entries = devices_[message.device];
  if (message.recovery_action == "none") return void(entries.erase(xid_recovery_action));
  if (message.code == xid_recovery_action) {
    for (auto& [code, earlier] : entries)
      earlier.led_to_request = message.time - earlier.last.time <= incident_seconds;
  }
  if (entries.size() >= max_xids_per_device && !entries.contains(message.code)) return;
  XidEntry& entry = entries[message.code];
  if (entry.bursts == 0 || message.time - entry.counted_since > day)
    entry.counted_since = message.time, entry.bursts = 0;
  const bool begins_burst = entry.burst.begins(message.time);
  if (begins_burst || entry.bursts == 0) ++entry.bursts;
  const KernelMessage before = std::exchange(entry.last, message);
  // The driver's event has fewer details than the kernel's message of the same error.
  if (!begins_burst && message.process.empty()) entry.last.process = before.process;
  if (message.recovery_action.empty()) entry.last.recovery_action = before.recovery_action;
  entry.last.is_fatal = message.is_fatal || before.is_fatal;
  entry.is_witnessed = is_witnessed;
}

void XidHistory::forget_earlier_driver() {
  for (auto& [device, entries] : devices_) {
    std::erase_if(entries,
                  [](const auto& entry) { return !entry.second.last.precedes_driver_start; });
    for (auto& [code, entry] : entries) entry.last.precedes_driver_start = false;
  }
}

void XidHistory::forget(const std::string& device) { devices_.erase(device); }

void XidHistory::note_no_recovery_asked(const std::string& device) {
  const auto entries = devices_.find(device);
  if (entries == devices_.end()) return;
  const auto request = entries->second.find(xid_recovery_action);
  if (request == entries->second.end() || request->second.is_witnessed ||
      recovery_reason(request->second.last.recovery_action).status != HealthStatus::fail)
    return;
  std::erase_if(entries->second, [asked_at = request->second.last.time](const auto& entry) {
    return entry.second.led_to_request || entry.second.last.time <= asked_at + incident_seconds;
  });
}

HealthReason XidHistory::reason_of(const XidEntry& entry, double now) {
  const KernelMessage& last = entry.last;
  const XidInfo info = xid_info(last.code);
  HealthReason reason{"xid", info.status, info.action, xid_title(last.code), ""};
  if (last.kind == KernelMessage::Kind::switch_xid) {
    reason = switch_reason(last);
  } else if (last.kind == KernelMessage::Kind::init_failure) {
    reason = {"init_failure", HealthStatus::fail, HealthAction::reboot, "a GPU failed to start",
              ""};
  } else if (!last.recovery_action.empty()) {
    reason = recovery_reason(last.recovery_action);
    reason.id = "xid";
    reason.title.insert(0, "Xid 154, ");
  } else if (last.is_fatal) {
    reason.status = HealthStatus::fail, reason.action = HealthAction::reset_gpu;
  } else if (info.is_harmless() && last.code != xid_work_cancelled &&
             entry.bursts >= suspicious_bursts) {
    reason.status = HealthStatus::warn, reason.action = HealthAction::inspect;
  }
  reason.evidence = "The driver raised it " +
                    (entry.bursts == 1 ? "once" : std::to_string(entry.bursts) + " times") +
                    (last.process.empty() ? "" : ", and names " + last.process) + ".";
  if (reason.id == "xid" && info.is_programs)
    reason.evidence += " That is usually the program's fault, not the GPU's.";
  reason.age = std::round(std::max(now - last.time, 0.0));
  return reason;
}

std::vector<HealthReason> XidHistory::reasons(const std::string& device, double now,
                                              bool knows_recovery_action) const {
  std::vector<HealthReason> reasons;
  const auto entries = devices_.find(device);
  if (entries == devices_.end()) return reasons;
  for (const auto& [code, entry] : entries->second) {
    if (code == xid_recovery_action && entry.last.recovery_action.empty() && knows_recovery_action)
      continue;
    HealthReason reason = reason_of(entry, now);
    const bool lasts = entry.is_witnessed && reason.status == HealthStatus::fail;
    if (lasts || now - entry.last.time < lifetime_of(reason.status))
      reasons.push_back(std::move(reason));
  }
  return reasons;
}

std::vector<std::string> XidHistory::devices() const {
  return mapped(devices_, [](const auto& entry) { return entry.first; });
}

}  // namespace gwatt::health

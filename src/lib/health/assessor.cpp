#include "lib/health/assessor.hpp"

#include "lib/health/rules.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::health {
namespace {

constexpr double growth_window_seconds = 60, growth_lifetime_seconds = 600;

std::string device_of(const Gpu& gpu) {
  const std::string* const address = gpu[GpuField::pci_address].text();
  return address != nullptr ? address->substr(0, address->rfind('.'))
                            : "#" + std::to_string(gpu.index());
}

bool has_evidence(const Gpu& gpu) {
  static const FieldSet<GpuField> fields = quick_fields();
  return std::ranges::any_of(all_fields<GpuField>(), [&](GpuField field) {
    return fields.has(field) && gpu[field].present();
  });
}

// DCGM's limit is 0.06 a minute for each lane and GT/s, rounded up.
double max_replays_per_minute(const Gpu& gpu) {
  const double generation = gpu[GpuField::pcie_gen_max].number_or(5);
  const double gigatransfers = generation < 3 ? 2.5 * generation : std::exp2(generation);
  return std::ceil(0.06 * gigatransfers * gpu[GpuField::pcie_width_max].number_or(16));
}

// A recording lacks the kernel log that its verdicts were made from.
void keep_recorded_verdict(Gpu& gpu) {
  const bool is_milder =
      gpu.health_reasons.empty() || gpu.health_reasons.front().status < gpu.health();
  if (!is_milder || gpu.health() < HealthStatus::warn) return;
  gpu.health_reasons.insert(
      gpu.health_reasons.begin(),
      {"recorded", gpu.health(), gpu.health_action(),
       gpu[GpuField::health_reason].text_or("unknown"), "The file has this verdict."});
}

void set_verdict(Gpu& gpu) {
  static const HealthReason no_reason{"", HealthStatus::ok, HealthAction::none, "none", ""};
  const HealthReason& worst = gpu.health_reasons.empty() ? no_reason : gpu.health_reasons.front();
  gpu[GpuField::health] = std::string(name_of(worst.status));
  gpu[GpuField::health_action] = std::string(name_of(worst.action));
  gpu[GpuField::health_reason] = worst.title;
}

}  // namespace

// An Xid says more than the state that it caused.
void sort_reasons(std::vector<HealthReason>& reasons) {
  const auto rank = [](const HealthReason& one) {
    return std::tuple(one.status, one.action, one.age.present());
  };
  // This is a stable sort. clang warns of a deprecated call within libstdc++ 12's own.
  for (auto next = reasons.begin(); next != reasons.end(); ++next) {
    const auto place =
        std::ranges::upper_bound(reasons.begin(), next, rank(*next), std::greater(), rank);
    std::rotate(place, next, next + 1);
  }
}

void Assessor::assess(Snapshot& snapshot, bool is_booting) {
  const double now = snapshot.time.number_or(0);
  const std::vector<std::string> devices = mapped(snapshot.gpus, device_of);
  is_watching_ = true;
  const std::vector<HealthReason> switch_errors = judge_unlisted(snapshot, devices);
  for (std::size_t i = 0; i < devices.size(); ++i) {
    Gpu& gpu = snapshot.gpus[i];
    note_reset(gpu, devices[i]);
    for (const XidEvent& event : snapshot.events) {
      if (event.gpu == gpu.index())
        add({.device = devices[i], .code = event.xid, .time = event.time});
    }
    gpu.health_reasons = reasons_in_readings(gpu, snapshot.gpus);
    append_all(gpu.health_reasons,
               history_.reasons(devices[i], now, gpu[GpuField::recovery_action].present()));
    // A GPU that answers has started since.
    std::erase_if(gpu.health_reasons, [&](const HealthReason& reason) {
      return reason.id == "init_failure" && gpu.is(GpuState::ok);
    });
    if (is_nvidia(gpu)) append_all(gpu.health_reasons, switch_errors);
    judge_growth(gpu, devices[i], now);
    HealthReason* const setup = find_by(gpu.health_reasons, "fabric_setup", &HealthReason::id);
    if (is_booting && setup != nullptr)
      setup->status = HealthStatus::unknown, setup->action = HealthAction::none;
    sort_reasons(gpu.health_reasons);
    keep_recorded_verdict(gpu);
    if (options_.is_live || !gpu.health_reasons.empty() || has_evidence(gpu)) set_verdict(gpu);
  }
}

// Sets the snapshot's other errors. A fatal error of an NVSwitch concerns all GPUs, and is
// returned.
std::vector<HealthReason> Assessor::judge_unlisted(Snapshot& snapshot,
                                                   const std::vector<std::string>& listed) const {
  std::vector<HealthReason> switch_errors;
  snapshot.other_errors.items.clear();
  for (const std::string& device : history_.devices()) {
    if (contains(listed, device)) continue;
    for (HealthReason& reason : history_.reasons(device, snapshot.time.number_or(0), false)) {
      if (reason.status == HealthStatus::ok) continue;
      reason.title += " at " + device;
      if (reason.id != "sxid") reason.evidence += " No listed GPU has that address.";
      const bool is_for_gpus = reason.id == "sxid" && std::ranges::any_of(snapshot.gpus, is_nvidia);
      (is_for_gpus ? switch_errors : snapshot.other_errors.items).push_back(std::move(reason));
    }
  }
  return switch_errors;
}

// A reset shows in three ways: a lost GPU answers again, the driver takes back its request, or the
// energy counter starts again.
void Assessor::note_reset(const Gpu& gpu, const std::string& device) {
  constexpr std::size_t max_watched = 4096;
  if (watched_.size() > max_watched) watched_.clear();
  WatchedGpu& watched = watched_[device];
  const std::string action = gpu[GpuField::recovery_action].text_or("");
  const bool needs_reset =
      gpu.is(GpuState::lost) ||
      (!action.empty() && action != "none" && recovery_reason(action).status == HealthStatus::fail);
  // A reading that is missing for the moment says nothing.
  const bool is_well = gpu.is(GpuState::ok) &&
                       (action == "none" || gpu[GpuField::recovery_action] == Reason::unsupported);
  const std::optional<double> energy = gpu[GpuField::energy].number();
  if ((watched.needed_reset && is_well) || (energy && energy < watched.energy))
    history_.forget(device);
  if (options_.has_live_log && action == "none") history_.note_no_recovery_asked(device);
  watched.needed_reset = needs_reset || (watched.needed_reset && !is_well);
  if (energy) watched.energy = energy;
}

void Assessor::GrowthWatch::add(const Value& value, double now, double max_per_minute) {
  if (std::abs(now - too_fast_at) > growth_lifetime_seconds) per_minute.reset();
  if (!value.number() || (count && std::abs(now - counted_at) < growth_window_seconds)) return;
  const double rate =
      count && now > counted_at ? (value.number_or(0) - *count) * 60 / (now - counted_at) : 0;
  if (rate > max_per_minute) per_minute = rate, too_fast_at = now;
  count = value.number();
  counted_at = now;
}

// These counts are above 0 on many healthy machines, so only their growth is judged.
void Assessor::judge_growth(Gpu& gpu, const std::string& device, double now) {
  constexpr double max_crc_errors_per_minute = 100 * 60;  // This is DCGM's limit.
  const auto judge = [&](GrowthWatch& watch, GpuField field, double limit, const char* title) {
    watch.add(gpu[field], now, limit);
    if (!watch.per_minute) return;
    gpu.health_reasons.push_back(
        {std::string(info_of(field).name), HealthStatus::warn, HealthAction::inspect, title,
         "There were " + text::format_fixed(*watch.per_minute, 0) + " a minute, and " +
             text::format_number(limit) + " are tolerated.",
         std::round(now - watch.too_fast_at)});
  };
  WatchedGpu& watched = watched_[device];
  judge(watched.pcie_replays, GpuField::pcie_replays, max_replays_per_minute(gpu),
        "many PCIe replays");
  judge(watched.nvlink_crc_errors, GpuField::nvlink_crc_errors, max_crc_errors_per_minute,
        "many damaged NVLink packets");
}

}  // namespace gwatt::health

#include "lib/health/rules.hpp"

#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::health {
namespace {

using enum GpuField;
using enum HealthStatus;
using enum HealthAction;
using Reasons = std::vector<HealthReason>;

// A field that is a reason whenever it is above 0. A `#` in the evidence stands for its value.
struct CountRule {
  GpuField field;
  HealthStatus status;
  HealthAction action;
  std::string_view title, evidence;
};

constexpr auto count_rules = std::to_array<CountRule>({
    {ecc_uncorrected, fail, reset_gpu, "uncorrected memory errors",
     "It counts # since the driver was loaded."},
    {remap_failure, fail, inspect, "bad memory could not be remapped",
     "A bad row or page is still in use. The GPU probably has to be replaced."},
    {repair_failure, fail, inspect, "memory cannot be repaired",
     "The driver says so. The GPU probably has to be replaced."},
    {sram_threshold_exceeded, fail, inspect, "too many SRAM errors",
     "Their count is above NVIDIA's limit for replacing the GPU."},
    {remap_pending, warn, reset_gpu, "bad memory awaits remapping",
     "Running work is safe. Reset the GPU when it is idle."},
    {repair_pending, warn, reset_gpu, "a repair is pending",
     "A spare unit takes over at the next reset."},
    {nvlink_errors, warn, inspect, "NVLink errors",
     "Its links count # since the driver was loaded."},
    {pcie_fatal, warn, inspect, "fatal PCIe errors",
     "Its link counts # since the machine started."},
});

std::string count_of(const Value& value) { return text::format_number(value.number_or(0)); }

void judge_state(const Gpu& one, Reasons& reasons) {
  if (one.is(GpuState::lost)) {
    const bool needs_reset = one[recovery_action].text_or("") == "reset";
    reasons.push_back({"lost", fail, needs_reset ? reset_gpu : reboot, "lost",
                       "The driver cannot reach it, as when it has fallen off the bus."});
  } else if (one.is(GpuState::stalled)) {
    reasons.push_back({"stalled", fail, reboot, "stalled", "The driver's calls do not return."});
  } else if (one.is_denied()) {
    reasons.push_back(
        {"denied", unknown, none, "this user may not read it",
         "The driver refuses every call, as for a GPU outside this job or container."});
  } else if (one.is(GpuState::unreadable)) {
    reasons.push_back({"unreadable", fail, reset_gpu, "every call fails",
                       "The driver answers each call with an error."});
  } else if (one.is(GpuState::asleep)) {
    reasons.push_back({"asleep", unknown, none, "asleep", "gwatt does not wake a GPU to read it."});
  }
}

void judge_counts(const Gpu& one, Reasons& reasons) {
  for (const CountRule& rule : count_rules) {
    if (one[rule.field].number() <= 0.0) continue;
    std::string evidence(rule.evidence);
    if (const std::size_t at = evidence.find('#'); at != std::string::npos)
      evidence.replace(at, 1, count_of(one[rule.field]));
    // amdgpu's counts outlast a reset.
    const bool is_amd = one[vendor].text_or("") == "amd";
    const HealthAction action = rule.action == reset_gpu && is_amd ? reboot : rule.action;
    reasons.push_back({std::string(info_of(rule.field).name), rule.status, action,
                       std::string(rule.title), evidence});
  }
  // These are DCGM's limits.
  constexpr double many_pages = 15, max_pages = 63;
  if (const double pages = one[retired_pages].number_or(0); pages >= many_pages && is_nvidia(one)) {
    reasons.push_back(
        {"retired_pages", pages >= max_pages ? fail : warn, inspect, "many retired memory pages",
         "It has retired " + count_of(pages) + ", and has no room for more than 64."});
  }
}

void judge_fabric(const Gpu& one, Reasons& reasons) {
  const std::string fabric = one[fabric_state].text_or("ready");
  if (fabric == "limited") {
    reasons.push_back({"fabric", warn, inspect, "NVSwitch fabric is limited",
                       "It has less than its full bandwidth."});
  } else if (fabric == "unhealthy") {
    reasons.push_back({"fabric", fail, inspect, "NVSwitch fabric is unhealthy",
                       "The driver says so. Fabric Manager's log tells more."});
  } else if (fabric != "ready") {
    reasons.push_back({"fabric_setup", fail, inspect, "not in its NVSwitch fabric",
                       "Its fabric state is " + fabric +
                           ", so CUDA cannot start. Is nvidia-fabricmanager running?"});
  }
}

// A card's links depend on its slot and its bridges. On a baseboard, all GPUs have the same.
void judge_links(const Gpu& one, const std::vector<Gpu>& all, Reasons& reasons) {
  // SXM2 boards have a mesh, in a part of which, as in a virtual machine, the GPUs differ.
  const bool lacks_nvlinks = one[nvlink_active].present() &&
                             !text::contains(one[name].text_or(""), "SXM2") &&
                             one[nvlink_active].number() < one[nvlink_count].number() &&
                             one[mig_mode].text_or("") != "enabled";  // MIG turns NVLink off.
  const bool lacks_lanes =
      one[pcie_width].present() && one[pcie_width].number() < one[pcie_width_max].number();
  if (!lacks_nvlinks && !lacks_lanes) return;
  if (!one[fabric_state].present() && !text::contains(one[name].text_or(""), "SXM")) return;
  const auto most_of_peers = [&](GpuField field) {
    std::optional<double> most;
    for (const Gpu& other : all) {
      if (&other != &one && other[name] == one[name]) most = std::max(most, other[field].number());
    }
    return most;
  };
  const std::optional<double> links = one[nvlink_active].number(),
                              peers_links = most_of_peers(nvlink_active);
  if (lacks_nvlinks && (peers_links ? links < peers_links : links > 0.0)) {
    reasons.push_back(
        {"nvlink_down", peers_links ? fail : warn, reset_gpu, "NVLinks are down",
         count_of(one[nvlink_active]) + " of its " + count_of(one[nvlink_count]) + " are up" +
             (peers_links ? ", and another GPU has " + count_of(*peers_links) : "") + "."});
  }
  if (const auto lanes = most_of_peers(pcie_width);
      lacks_lanes && lanes && one[pcie_width].number() < lanes) {
    reasons.push_back({"pcie_width", warn, inspect, "PCIe link is narrow",
                       "It has " + count_of(one[pcie_width]) + " lanes, and another GPU has " +
                           count_of(*lanes) + "."});
  }
}

// A GPU that the driver slows for heat works as designed, and `hw_slowdown` alone also shows at a
// clock change.
void judge_slowdown(const Gpu& one, Reasons& reasons) {
  const std::uint64_t causes = throttle_mask(one[throttle]);
  if ((causes & hw_thermal_bit) != 0 || one[temp_margin].number_or(0) < 0) {
    reasons.push_back({"too_hot", warn, inspect, "too hot",
                       "It is past the temperature at which it slows down. Check its cooling."});
  }
  if ((causes & power_brake_bit) != 0) {
    reasons.push_back({"power_brake", warn, inspect, "slowed by the power brake",
                       "The power supply makes it cut its clocks."});
  }
}

}  // namespace

FieldSet<GpuField> quick_fields() {
  return {xid_count,     recovery_action, ecc_uncorrected, remap_pending,
          remap_failure, compute_mode,    throttle};
}

FieldSet<GpuField> slow_fields() {
  return {repair_pending, repair_failure, sram_threshold_exceeded,
          retired_pages,  fabric_state,   nvlink_count,
          nvlink_active,  nvlink_errors,  nvlink_crc_errors,
          mig_mode,       pcie_fatal,     pcie_replays,
          pcie_gen_max,   pcie_width,     pcie_width_max,
          temp_margin};
}

HealthReason recovery_reason(const std::string& action) {
  HealthReason reason{"recovery_action", warn, inspect, "the driver asks for recovery",
                      "Its recovery action is " + action + "."};
  if (action.ends_with("reset") || action == "reboot") {
    reason.status = fail;
    reason.action = action == "reboot" ? reboot : reset_gpu;
    reason.title =
        action == "reboot" ? "the driver asks for a reboot" : "the driver asks for a reset";
  } else if (action == "drain_p2p") {
    reason.action = restart_job;
    reason.title = "traffic between GPUs must stop";
  }
  return reason;
}

std::vector<HealthReason> reasons_in_readings(const Gpu& gpu, const std::vector<Gpu>& all) {
  Reasons reasons;
  judge_state(gpu, reasons);
  judge_counts(gpu, reasons);
  if (const std::string action = gpu[recovery_action].text_or("none"); action != "none")
    reasons.push_back(recovery_reason(action));
  judge_fabric(gpu, reasons);
  judge_links(gpu, all, reasons);
  judge_slowdown(gpu, reasons);
  if (gpu[compute_mode].text_or("") == "prohibited") {
    reasons.push_back({"compute_mode", warn, inspect, "computing is prohibited",
                       "No program can use it in this compute mode."});
  }
  return reasons;
}

}  // namespace gwatt::health

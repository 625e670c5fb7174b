// Checks for what makes a working machine slow, wrong or hard to measure.

#include "lib/sysinfo/doctor/checks.hpp"

#include "lib/control/devices.hpp"
#include "lib/control/status.hpp"
#include "lib/health/advice.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/quantities.hpp"

namespace gwatt::doctor {
namespace {

using enum GpuField;

constexpr const char* no_gpu = "No GPU is listed.";
// Below this utilisation, in percent, a GPU may slow its link down.
constexpr double min_load = 50;
constexpr double min_shm_mib = 1000;  // Docker's default is 64 MiB.

std::string number(const Value& value) {
  return value.present() ? text::format_number(value.number_or(0)) : "?";
}

bool is_less(const Value& left, const Value& right) {
  return left.number() && left.number() < right.number();
}

std::string link_of(const Gpu& one, GpuField generation, GpuField width) {
  return "generation " + number(one[generation]) + " x" + number(one[width]);
}

// Three checks share the reasons of `gwatt health` between them.
enum class HealthTopic : std::uint8_t { state, memory, other };

HealthTopic topic_of(const HealthReason& reason) {
  if (reason.id == "ecc_uncorrected") return HealthTopic::memory;
  return contains(std::array{"lost", "stalled", "unreadable", "denied"}, reason.id)
             ? HealthTopic::state
             : HealthTopic::other;
}

std::vector<CheckVerdict> health_verdicts(const Snapshot& snapshot, HealthTopic topic) {
  std::vector<CheckVerdict> verdicts;
  // A job is often denied the GPUs of other jobs.
  const bool are_all_denied = std::ranges::all_of(snapshot.gpus, &Gpu::is_denied);
  for (const Gpu& one : snapshot.gpus) {
    for (const HealthReason& reason : one.health_reasons) {
      const bool counts =
          reason.status >= HealthStatus::warn || (reason.id == "denied" && are_all_denied);
      if (!counts || topic_of(reason) != topic) continue;
      const bool is_state = reason.id == "lost" || reason.id == "stalled";
      verdicts.push_back(
          {reason.status == HealthStatus::warn ? CheckStatus::warn : CheckStatus::fail,
           title_of(one) + (is_state ? " is " : ": ") + reason.title + ".",
           health::evidence_with_age(reason),
           reason.id == "denied" ? "ls -l /dev/nvidia*" : health::remedy_for(one)});
    }
  }
  return verdicts;
}

std::optional<CheckVerdict> foreign_lock(const CheckContext& context, const Gpu& one) {
  const bool is_set = (throttle_mask(one[throttle]) & clock_setting_bit) != 0;
  const bool is_pinned = context.is_jetson() && one[gpu_clock_floor].present() &&
                         one[gpu_clock_floor] == one[gpu_clock_cap];
  if (!is_set && !is_pinned) return std::nullopt;
  const std::string index = std::to_string(one.index());
  for (const control::ControlStatus& status :
       control::read_control_statuses(context.machine.settings, GpuSelection(index, {}))) {
    if (status.lease && status.lease->is_abandoned()) return std::nullopt;
    if (status.lease)
      return ok(title_of(one) + " is held by " + status.lease->describe_holder() + ".");
  }
  return CheckVerdict{
      CheckStatus::warn,
      "The clock of " + title_of(one) + " is locked, and no running gwatt holds it.",
      is_set ? "It runs at " + number(one[gpu_clock]) + " MHz because of a setting."
             : "Its floor and its cap are both " + number(one[gpu_clock_cap]) + " MHz.",
      is_set ? "sudo nvidia-smi -i " + index + " --reset-gpu-clocks && sudo nvidia-smi -i " +
                   index + " --reset-applications-clocks"
             : "sudo reboot\n# Or, if the clocks were stored before: sudo jetson_clocks --restore"};
}

}  // namespace

CheckVerdict gpu_state(const Snapshot& snapshot) {
  return merge_verdicts(health_verdicts(snapshot, HealthTopic::state),
                        snapshot.gpus.empty() ? skip(no_gpu) : ok("No GPU is lost or stalled."));
}

CheckVerdict gpu_health(const CheckContext& context) {
  const Snapshot& snapshot = context.machine.snapshot;
  std::vector<CheckVerdict> verdicts = health_verdicts(snapshot, HealthTopic::other);
  const bool sees_every_gpu = !context.is_in_container() && !sysinfo::is_in_job() &&
                              snapshot.gpus.size() == context.machine.every_gpu.size();
  for (const HealthReason& reason : snapshot.other_errors.items) {
    if (!sees_every_gpu && reason.id != "sxid") continue;
    verdicts.push_back({reason.status == HealthStatus::warn ? CheckStatus::warn : CheckStatus::fail,
                        "The kernel log has: " + reason.title + ".",
                        health::evidence_with_age(reason), "sudo gwatt health"});
  }
  const auto is_judged = [](const Gpu& one) { return one.health() != HealthStatus::unknown; };
  if (std::ranges::none_of(snapshot.gpus, is_judged))
    return merge_verdicts(verdicts,
                          skip(snapshot.gpus.empty() ? no_gpu : "No GPU tells its health."));
  const bool lacks_log =
      snapshot.other_errors.missing && std::ranges::any_of(snapshot.gpus, is_nvidia);
  return merge_verdicts(verdicts, ok(lacks_log ? "No other fault shows now. Earlier Xids are "
                                                 "unknown, since the kernel log was not read."
                                               : "No other fault shows."));
}

CheckVerdict ecc_errors(const Snapshot& snapshot) {
  const auto counts_them = [](const Gpu& one) { return one[ecc_uncorrected].present(); };
  return merge_verdicts(health_verdicts(snapshot, HealthTopic::memory),
                        std::ranges::any_of(snapshot.gpus, counts_them)
                            ? ok("No uncorrected memory errors.")
                            : skip(snapshot.gpus.empty() ? no_gpu : "No GPU counts them."));
}

CheckVerdict pcie_link(const Snapshot& snapshot) {
  std::vector<CheckVerdict> verdicts;
  for (const Gpu& one : snapshot.gpus) {
    // An integrated GPU reports a link that does not exist.
    if (!one[pcie_width].present() || one.shares_host_memory()) continue;
    if (!is_less(one[pcie_gen], one[pcie_gen_max]) &&
        !is_less(one[pcie_width], one[pcie_width_max])) {
      verdicts.push_back(ok("The links that can be judged are at full speed."));
    } else if (!is_less(one[pcie_gen], one[pcie_gen_max]) &&
               !is_less(scaled(one[pcie_width], 2), one[pcie_width_max])) {
      verdicts.push_back(ok(title_of(one) + " has half its lanes, as many slots give."));
    } else if (one[gpu_util].number() < min_load) {
      verdicts.push_back(skip("An idle GPU slows its link down. Check again under load."));
    } else {
      verdicts.push_back(
          {CheckStatus::warn, "The PCIe link of " + title_of(one) + " is slower than it could be.",
           "At " + number(one[gpu_util]) + "% load it has " + link_of(one, pcie_gen, pcie_width) +
               ", of " + link_of(one, pcie_gen_max, pcie_width_max) + ".",
           "sudo lspci -vv -s " + text::shell_quote(one[pci_address].text_or("ADDRESS")) +
               " | grep Lnk\n# Reseat the card or its riser, or use a slot with all its lanes"});
    }
  }
  return merge_verdicts(verdicts, skip(snapshot.gpus.empty() ? no_gpu : "No GPU tells its link."));
}

CheckVerdict clock_lock(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  std::vector<CheckVerdict> verdicts;
  for (const std::string& leftover :
       control::abandoned_lease_warnings(control::target_machine_of(machine.settings),
                                         control::devices_in(machine.settings, machine.snapshot))) {
    verdicts.push_back({CheckStatus::fail, "Settings that gwatt changed were not put back.",
                        "Its journal says that " + leftover + ".", "sudo gwatt restore"});
  }
  for (const Gpu& one : machine.snapshot.gpus) {
    if (auto verdict = foreign_lock(context, one)) verdicts.push_back(std::move(*verdict));
  }
  return merge_verdicts(verdicts,
                        machine.snapshot.gpus.empty() ? skip(no_gpu) : ok("No lock is seen."));
}

CheckVerdict shared_memory(const CheckContext& context) {
  const auto size = context.machine.system.shm_size.number();
  if (!size) return skip("/dev/shm has no size of its own.");
  const std::string fact = "/dev/shm has " + text::memory(*size) + ".";
  // A small /dev/shm is normal on a machine with little RAM.
  if (*size >= std::min(min_shm_mib, context.machine.usable_ram().number_or(1e9) / 4))
    return ok(fact);
  std::string fix = context.is_in_container() ? "docker run --shm-size=8g ..."
                                              : "sudo mount -o remount,size=50% /dev/shm";
  if (context.machine.system.container.text_or("") == "kubernetes")
    fix = "# Mount an emptyDir with `medium: Memory` at /dev/shm:\nkubectl edit deployment/NAME";
  return {CheckStatus::warn,
          "Shared memory is small, so DataLoader workers and NCCL can die of a bus error.", fact,
          fix};
}

CheckVerdict cpu_quota(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  const sysinfo::Topology& topology = machine.processor.topology;
  const auto usable = sysinfo::usable_cpus(topology, machine.limits).number();
  if (!usable) return skip("No CPU is listed.");
  const std::string variable = os::get_env("OMP_NUM_THREADS").value_or("");
  const auto asked = text::parse_integer<unsigned>(
      text::trim(std::string_view(variable).substr(0, variable.find(','))));
  const double threads = asked > 0U ? asked.value_or(0) : topology.available.threads.number_or(0);
  const std::string allowed =
      text::format_number(std::round(*usable * 100) / 100) + (*usable == 1 ? " CPU" : " CPUs");
  if (threads <= std::ceil(*usable))
    return ok("Threads fit the " + allowed + " that this process may use.");
  std::string evidence =
      (asked > 0U ? "OMP_NUM_THREADS is " + text::format_number(threads)
                  : "They see " + text::format_number(threads) + " CPUs") +
      (machine.limits.cpu_quota.number() == usable ? ", and the cgroup's quota is "
                                                   : ", and the affinity mask has ") +
      allowed + ".";
  if (machine.limits.throttled_periods.number() > 0.0)
    evidence += " It has been throttled " + number(machine.limits.throttled_periods) + " times.";
  return {CheckStatus::warn,
          "Frameworks start more threads than there is CPU time for, and then wait for each other.",
          evidence,
          "export OMP_NUM_THREADS=" + text::format_number(std::max(std::floor(*usable), 1.0))};
}

CheckVerdict sensor_permissions(const CheckContext& context) {
  const Snapshot& snapshot = context.machine.snapshot;
  const auto is_denied = [](const Value& value) { return value.reason() == Reason::no_permission; };
  std::vector<CheckVerdict> verdicts;
  const bool has_denied_rail = std::ranges::any_of(
      snapshot.host.rails, [&](const Rail& rail) { return is_denied(rail[RailField::power]); });
  if (is_denied(snapshot.host[HostField::cpu_power]) && !context.is_jetson()) {
    verdicts.push_back({CheckStatus::warn, "The CPU's energy cannot be measured by this user.",
                        "Linux keeps RAPL's counters for root. GPUs work without them.",
                        "sudo chgrp \"$(id -gn)\" /sys/class/powercap/*/energy_uj && sudo chmod "
                        "g+r /sys/class/powercap/*/energy_uj\n# That lasts until a reboot"});
  } else if (has_denied_rail || is_denied(snapshot.host[HostField::board_power])) {
    verdicts.push_back(
        {CheckStatus::warn, "The board's power cannot be measured by this user.",
         "Its rails' files are root's.",
         "sudo chmod a+r /sys/bus/i2c/drivers/ina3221*/*/*/in_* "
         "/sys/bus/i2c/drivers/ina3221*/*/*/rail_name_* /sys/class/hwmon/*/in*_label"});
  }
  for (const Gpu& one : snapshot.gpus) {
    std::vector<std::string> names;
    for (const GpuField field : {gpu_util, mem_used, temp, power, gpu_clock, mem_clock}) {
      // Under MIG, only the instances report these fields.
      if (is_denied(one[field]) && one[mig_mode].text_or("") != "enabled")
        names.emplace_back(info_of(field).name);
    }
    // On other machines, users can still see their own processes.
    if (context.is_jetson() && one.processes.missing == Reason::no_permission)
      names.emplace_back("processes");
    if (names.empty()) continue;
    verdicts.push_back({CheckStatus::warn, "Some of the GPUs' sensors cannot be read by this user.",
                        title_of(one) + " refuses " + text::join(names, ", ") + ".", "sudo gwatt"});
  }
  return merge_verdicts(verdicts, ok("No sensor is closed to this user."));
}

}  // namespace gwatt::doctor

#include "features/health/machine_health.hpp"

#include "features/health/saved_kernel_log.hpp"
#include "lib/health/advice.hpp"
#include "lib/health/assessor.hpp"
#include "lib/health/rules.hpp"
#include "lib/monitor/monitor.hpp"

#include "lib/sources/nvml/abi.hpp"
#include "lib/sources/pci.hpp"
#include "lib/sysinfo/system.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

constexpr const char* slow_start =
    "Without persistence mode, a healthy driver takes up to 3 s for each GPU. Allow that with "
    "--timeout.";

using SavedLog = std::optional<std::vector<health::KernelMessage>>;

Query health_query(bool has_saved_log) {
  Query query;
  query.may_list_processes = false;
  query.gpu_fields = identity_fields();
  query.gpu_fields.add(health::quick_fields());
  query.gpu_fields.add(health::slow_fields());
  query.mig_fields = {MigField::mig, MigField::uuid};
  // With this field, the monitor or the file's reader would give the verdict itself.
  if (!has_saved_log) query.gpu_fields.add(GpuField::health);
  return query;
}

health::Assessor assessor_with(const SavedLog& log, bool is_live) {
  health::Assessor assessor({.is_live = is_live});
  for (const health::KernelMessage& message : log.value_or(SavedLog::value_type()))
    assessor.add(message);
  return assessor;
}

Snapshot read_file_end(const SourceOptions& source, const SavedLog& log) {
  const std::unique_ptr<Origin> origin = open_origin(source, warn);
  health::Assessor assessor = assessor_with(log, false);
  Snapshot last;
  while (std::optional<Tick> tick = origin->next(health_query(log.has_value()))) {
    last = std::move(tick->snapshot);
    if (log) assessor.assess(last);
  }
  return last;
}

// Returns whether this process may see only some of the machine's GPUs.
bool is_confined(const MonitorSettings& settings) {
  return sysinfo::is_in_job() ||
         (settings.sees_sysfs() &&
          sysinfo::read_system(SystemRoot(settings.sysroot)).container.present());
}

void judge_driver(MachineHealth& machine, bool is_confined) {
  const Snapshot& snapshot = machine.snapshot;
  if (!snapshot.nvml_failure || snapshot.notices.empty()) return;
  const auto status = static_cast<nvml::Status>(*snapshot.nvml_failure);
  const bool is_silent = text::contains(snapshot.notices.front(), "does not answer");
  const bool is_refused =
      status == nvml::Status::no_permission || status == nvml::Status::operating_system;
  // A container sees its host's cards even if it was given none.
  const bool may_have_no_gpu =
      is_confined && !is_silent &&
      (status == nvml::Status::success || status == nvml::Status::driver_not_loaded);
  HealthReason reason{
      "driver", HealthStatus::fail,
      status == nvml::Status::version_mismatch ? HealthAction::reboot : HealthAction::inspect,
      is_silent ? "NVIDIA's driver does not answer" : "NVIDIA's driver does not start",
      text::join(snapshot.notices, ". ") + "." + (is_silent ? std::string(" ") + slow_start : "")};
  if (is_refused || may_have_no_gpu)
    reason.status = HealthStatus::unknown, reason.action = HealthAction::none;
  machine.reasons.push_back(std::move(reason));
}

void judge_count(MachineHealth& machine, std::size_t expected) {
  const std::size_t listed = machine.snapshot.gpus.size();
  if (listed >= expected) return;
  machine.reasons.push_back(
      {"missing_gpus", HealthStatus::fail, HealthAction::reboot,
       text::counted(expected - listed, "GPU") + " of " + std::to_string(expected) + " missing",
       "The drivers list " + std::to_string(listed) + ", and --expect-gpus is " +
           std::to_string(expected) + "."});
}

void judge_unlisted_cards(MachineHealth& machine, const SystemRoot& root) {
  const auto bound = std::ranges::count(find_devices(root, nvidia_vendor, display_class), "nvidia",
                                        &PciDevice::driver);
  const auto listed = std::ranges::count_if(machine.snapshot.gpus, is_nvidia);
  if (listed >= bound || machine.snapshot.nvml_failure) return;
  machine.reasons.push_back(
      {"unlisted_gpus", HealthStatus::warn, HealthAction::inspect,
       "the driver does not list every GPU",
       "It is bound to " + std::to_string(bound) + ", and lists " + std::to_string(listed) + "."});
}

void judge_other_errors(MachineHealth& machine, bool is_confined) {
  for (const HealthReason& reason : machine.snapshot.other_errors.items) {
    if (is_confined && reason.id != "sxid") {
      machine.notes.push_back(
          "For a GPU that is not seen from here, the kernel log has: " + reason.title + ".");
    } else {
      machine.reasons.push_back(reason);
    }
  }
}

std::vector<std::string> unread_fields(const Snapshot& snapshot) {
  std::vector<std::string> unread;
  for (const GpuField field : all_fields<GpuField>()) {
    const auto lacks_it = [&](const Gpu& gpu) {
      return gpu.is(GpuState::ok) &&
             (gpu[field] == Reason::no_permission || gpu[field] == Reason::error);
    };
    if ((health::quick_fields().has(field) || health::slow_fields().has(field)) &&
        std::ranges::any_of(snapshot.gpus, lacks_it))
      unread.emplace_back(info_of(field).name);
  }
  return unread;
}

void add_notes(MachineHealth& machine, const SourceOptions& source) {
  const Snapshot& snapshot = machine.snapshot;
  const std::optional<Reason> why = snapshot.other_errors.missing;
  if (why && std::ranges::any_of(snapshot.gpus, is_nvidia)) {
    const bool has_no_log = !source.is_this_machine() || !source.settings.sees_sysfs();
    const std::string cause = has_no_log ? "was not read, since these are not this machine's GPUs"
                              : why == Reason::no_permission ? "cannot be read by this user"
                                                             : "cannot be read here";
    machine.notes.push_back(
        "The kernel log " + cause + ", so earlier Xid errors are unknown. " +
        (has_no_log || why != Reason::no_permission ? "Give" : "Run this as root, or give") +
        " a saved log with --kernel-log FILE.");
  }
  const auto is_still_starting = [](const Gpu& gpu) {
    return gpu.is(GpuState::stalled) && !gpu[GpuField::uuid].present();
  };
  if (source.is_this_machine() && std::ranges::any_of(snapshot.gpus, is_still_starting))
    machine.notes.emplace_back(slow_start);
  const std::vector<std::string> unread = unread_fields(snapshot);
  if (!unread.empty())
    machine.notes.push_back("These could not be read of every GPU: " + text::join(unread, ", ") +
                            ".");
  if (std::ranges::any_of(snapshot.gpus,
                          [](const Gpu& gpu) { return !gpu[GpuField::health].present(); }))
    machine.notes.emplace_back(
        "The file has no reading that could show a fault. `nvidia-smi -q -x` has them.");
  if (snapshot.gpus.empty() && machine.reasons.empty())
    machine.notes.emplace_back("No GPU was found. With --expect-gpus N, that is a failure.");
  if (snapshot.simulated) machine.notes.emplace_back("The GPUs are simulated.");
}

}  // namespace

HealthStatus MachineHealth::status() const {
  std::vector<HealthStatus> all = mapped(snapshot.gpus, &Gpu::health);
  append_all(all, mapped(reasons, &HealthReason::status));
  for (const HealthStatus status : {HealthStatus::fail, HealthStatus::warn}) {
    if (contains(all, status)) return status;
  }
  return contains(all, HealthStatus::ok) ? HealthStatus::ok : HealthStatus::unknown;
}

MachineHealth judge_other_host(Snapshot snapshot, const HealthRequest& request) {
  MachineHealth machine{std::move(snapshot), {}, {}};
  judge_count(machine, request.expected_gpus);
  machine.snapshot.other_errors.missing = Reason::unsupported;
  machine.notes.emplace_back(
      "This is judged by the host's readings alone. With gwatt there, over SSH, its kernel log is "
      "read too.");
  return machine;
}

MachineHealth check_health(const SourceOptions& source, const HealthRequest& request) {
  const bool is_own = source.is_this_machine() && !source.settings.demo;
  const SavedLog log = request.kernel_log
                           ? SavedLog(read_saved_kernel_log(*request.kernel_log, is_own))
                           : std::nullopt;
  MachineHealth machine;
  Snapshot& snapshot = machine.snapshot;
  std::optional<std::vector<int>> chosen;
  const bool is_limited = source.is_this_machine() && is_confined(source.settings);
  if (source.is_this_machine()) {
    // The selection is applied afterwards, so that one reading with one deadline does everything.
    const std::optional<GpuSelection> selection = live_selection(source);
    Monitor monitor(source.settings, nullptr, Monitor::FindOwners::no);
    Query query = health_query(log.has_value());
    query.deadline = os::Clock::now() + request.timeout;
    snapshot = monitor.sample(query);
    if (log) assessor_with(log, true).assess(snapshot);
    if (selection && !snapshot.nvml_failure) chosen = monitor.resolve(*selection, snapshot);
    if (source.settings.sees_sysfs() && !is_limited && !selection)
      judge_unlisted_cards(machine, SystemRoot(source.settings.sysroot));
  } else {
    snapshot = read_file_end(source, log);
  }
  if (log) snapshot.other_errors.missing.reset();
  judge_driver(machine, is_limited);
  judge_count(machine, request.expected_gpus);
  judge_other_errors(machine, is_limited || source.gpus);
  if (chosen)
    std::erase_if(snapshot.gpus, [&](const Gpu& gpu) { return !contains(*chosen, gpu.index()); });
  health::sort_reasons(machine.reasons);
  add_notes(machine, source);
  return machine;
}

}  // namespace gwatt::app

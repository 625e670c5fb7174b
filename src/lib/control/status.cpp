#include "lib/control/status.hpp"

#include <future>

#include "lib/control/guard_client.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

std::optional<double> pinned_jetson_clock(const SystemRoot& root) {
  const std::string devfreq = jetson::find_board(root).devfreq;
  const Value floor = root.number(devfreq + "/min_freq");
  if (floor != root.number(devfreq + "/max_freq")) return std::nullopt;
  return scaled(floor, 1, 1e6).number();
}

ControlStatus read_control_status(const TargetMachine& machine, const ControlledGpu& device) {
  ControlStatus status{device, {}, {}, {}};
  if (device.id == "jetson") {
    const SystemRoot root(machine.sysroot);
    status.power_modes = jetson::read_power_modes(root);
    status.power_mode_id = jetson::read_power_mode_number(root);
  }
  try {
    if (device.id.empty()) throw Error(Failure::absent, "the GPU does not answer");
    for (const JournalFile& file : list_journals(machine)) {
      try {
        if (file.device == device.id && !status.lease) status.lease = LeaseJournal::read(file.path);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): each setting reports it.
      }
    }
    status.settings = GuardClient(machine, device.id).describe();
    const bool may_be_leased =
        !status.settings.at(static_cast<std::size_t>(SettingKind::gpu_clock)).choices ||
        (status.lease && status.lease->held.contains(SettingKind::gpu_clock));
    if (device.id == "jetson" && !may_be_leased)
      status.pinned_clock = pinned_jetson_clock(SystemRoot(machine.sysroot));
  } catch (const Error& error) {
    status.settings.assign(setting_table.size(), {std::nullopt, {}, error.failure(), error.what()});
  }
  return status;
}

Reason reason_for(Failure failure) {
  if (failure == Failure::usage) return Reason::unsupported;
  return failure == Failure::no_permission ? Reason::no_permission : Reason::error;
}

std::string choices_json(const AllowedValues& choices, const Value& actual) {
  JsonObject object;
  object.add("current", actual);
  object.add("min", choices.min);
  object.add("max", choices.max);
  object.add("cap", choices.cap ? Value(*choices.cap) : Value());
  object.add_json("values", choices.steps.empty()
                                ? "null"
                                : json_array(choices.allowed_steps(), text::format_number));
  return object.finish();
}

std::string lease_json(const LeaseJournal& journal) {
  JsonObject object;
  object.add("pid", journal.holder.pid);
  object.add("user", journal.user_name());
  object.add_bool("abandoned", journal.is_abandoned());
  for (const auto& [kind, value] : journal.held) object.add(info_of(kind).name, value);
  return object.finish();
}

void add_power_modes(const ControlStatus& status, JsonObject& gpu) {
  if (const auto reason = status.power_modes.missing) return gpu.add("power_modes", *reason);
  gpu.add_json(
      "power_modes", json_array(status.power_modes.items, [&](const jetson::PowerMode& mode) {
        JsonObject object;
        object.add("id", mode.id);
        object.add("name", mode.name);
        status.power_mode_id.present() ? object.add_bool("current", status.is_current(mode))
                                       : object.add("current", status.power_mode_id);
        object.add("cpu_count", mode.cpu_count);
        object.add("cpu_clock_cap", mode.cpu_clock_cap);
        object.add("gpu_clock_cap", mode.gpu_clock_cap);
        object.add("mem_clock_cap", mode.mem_clock_cap);
        return object.finish();
      }));
}

std::string control_status_json(const ControlStatus& status) {
  JsonObject object;
  object.add("gpu", status.device.gpu);
  object.add("name", status.device.name);
  for (const SettingInfo& info : setting_table) {
    const SettingState& state = status.settings.at(static_cast<std::size_t>(info.kind));
    state.choices ? object.add_json(info.name, choices_json(*state.choices, state.actual))
                  : object.add(info.name, reason_for(state.failure));
  }
  object.add_json("lease", status.lease ? lease_json(*status.lease) : "null");
  object.add_json("pinned_clock",
                  status.pinned_clock ? text::format_number(*status.pinned_clock) : "null");
  add_power_modes(status, object);
  return object.finish();
}

}  // namespace

// The GPUs are read in parallel, since each one whose driver hangs costs a whole timeout.
std::vector<ControlStatus> read_control_statuses(const MonitorSettings& settings,
                                                 const std::optional<GpuSelection>& selection) {
  const TargetMachine machine = target_machine_of(settings);
  const auto pending = mapped(find_devices(settings, selection), [&](const ControlledGpu& device) {
    return std::async(std::launch::async | std::launch::deferred, read_control_status, machine,
                      device)
        .share();
  });
  return mapped(pending, [](const auto& status) { return status.get(); });
}

std::string control_statuses_json(const std::vector<ControlStatus>& statuses, bool is_demo) {
  const bool simulated = statuses.empty() ? is_demo : statuses.front().device.simulated;
  JsonObject object;
  object.add_bool("simulated", simulated);
  object.add_json("gpus", json_array(statuses, control_status_json));
  return object.finish();
}

}  // namespace gwatt::control

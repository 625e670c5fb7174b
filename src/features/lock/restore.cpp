#include "features/lock/restore.hpp"

#include "lib/control/devices.hpp"
#include "lib/control/guard_client.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace control;

// Returns the message, which is empty for a journal that is from another boot or has just gone.
std::string restore_device(const TargetMachine& machine, const JournalFile& file) {
  const std::optional<LeaseJournal> journal = LeaseJournal::read(file.path);
  if (!journal) return "";
  if (journal->holder.is_running())
    return "left alone, since " + journal->describe_holder() + " holds it";
  GuardClient guard(machine, file.device);
  if (file.path != machine.journal_path(file.device)) guard.force_sudo();
  guard.ask("release");
  if (LeaseJournal::read(file.path).value_or(LeaseJournal()).holder == journal->holder) {
    throw Error(Failure::failed,
                "its journal is " + file.path + ". Run this without GWATT_RUNTIME_DIR");
  }
  return "put back from " + describe_values(journal->held);
}

// The devices only supply the GPU numbers in messages, so restoring goes on without them.
std::vector<ControlledGpu> devices_if_any(const MonitorSettings& settings) {
  try {
    return find_devices(settings, {});
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void warn_of_abandoned_leases(const SourceOptions& source) {
  if (!source.is_this_machine()) return;
  const TargetMachine machine = target_machine_of(source.settings);
  if (abandoned_lease_warnings(machine).empty()) return;  // Numbering the GPUs would need a driver.
  for (const auto& warning : abandoned_lease_warnings(machine, find_devices(source.settings, {})))
    warn("warning: " + warning);
}

int restore_settings(const SourceOptions& source) {
  const TargetMachine machine = target_machine_of(source.settings);
  std::vector<JournalFile> files = list_journals(machine);
  std::vector<ControlledGpu> devices;
  if (const std::optional<GpuSelection> selection = live_selection(source)) {
    devices = find_devices(source.settings, selection);
    std::erase_if(files, [&](const JournalFile& file) {
      return !contains(devices, file.device, &ControlledGpu::id);
    });
  } else if (!files.empty()) {
    devices = devices_if_any(source.settings);
  }
  int status = 0;
  bool has_reported = false;
  for (const JournalFile& file : files) {
    const std::string prefix = title_of_device(file.device, devices) + ": ";
    try {
      const std::string outcome = restore_device(machine, file);
      if (!outcome.empty()) warn(prefix + outcome);
      has_reported = has_reported || !outcome.empty();
    } catch (const Error& error) {
      warn_of(Error(error.failure(), prefix + error.what(), error.details()));
      status = std::max(status, static_cast<int>(error.failure()));
    }
  }
  if (!has_reported && status == 0) warn("nothing to restore");
  return status;
}

}  // namespace gwatt::app

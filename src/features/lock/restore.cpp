#include "features/lock/restore.hpp"

#include <algorithm>

#include "lib/control/devices.hpp"
#include "lib/control/guard_client.hpp"
#include "lib/sources/pci.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace control;

// Returns what to tell; nothing for a journal that is from another boot, or has just gone.
std::string repair(const TargetMachine& world, const JournalFile& file) {
  const std::optional<LeaseJournal> journal = LeaseJournal::read(file.path);
  if (!journal) return "";
  if (journal->holder.is_running())
    return "left alone, since " + journal->describe_holder() + " holds it";
  GuardClient link(world, file.device);
  if (file.path != world.journal_path(file.device)) link.force_sudo();
  link.ask("release");
  if (LeaseJournal::read(file.path).value_or(LeaseJournal()).holder == journal->holder) {
    throw Error(Failure::failed,
                "its journal is " + file.path + ". Run this without GWATT_RUNTIME_DIR");
  }
  return "put back from " + describe_values(journal->held);
}

// They only give the messages their numbers, so restoring goes on without them.
std::vector<ControlledGpu> devices_if_any(const MonitorSettings& settings) {
  try {
    return find_devices(settings, {});
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void warn_of_dead_leases(const SourceOptions& source) {
  if (source.from) return;
  const control::TargetMachine world = control::target_machine_of(source.settings);
  if (control::abandoned_lease_warnings(world).empty())
    return;  // Numbering the GPUs takes a driver.
  for (const std::string& warning :
       control::abandoned_lease_warnings(world, control::find_devices(source.settings, {}))) {
    warn("warning: " + warning);
  }
}

int restore_settings(const SourceOptions& source) {
  const TargetMachine world = target_machine_of(source.settings);
  std::vector<JournalFile> files = list_journals(world);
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
  bool has_told = false;
  for (const JournalFile& file : files) {
    const std::string whose = title_of_device(file.device, devices) + ": ";
    try {
      const std::string outcome = repair(world, file);
      if (!outcome.empty()) warn(whose + outcome);
      has_told = has_told || !outcome.empty();
    } catch (const Error& error) {
      warn_of(Error(error.failure(), whose + error.what(), error.details()));
      status = std::max(status, static_cast<int>(error.failure()));
    }
  }
  if (!has_told && status == 0) warn("nothing to restore");
  return status;
}

}  // namespace gwatt::app

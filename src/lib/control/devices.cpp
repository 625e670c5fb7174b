#include "lib/control/devices.hpp"

#include <unistd.h>

#include <set>

#include "lib/monitor/monitor.hpp"
#include "lib/os/ancestry.hpp"
#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

// Only gwatt's own command line is read, since that of a process in the driver can block.
bool is_governor(unsigned pid) {
  const std::optional<ProcessStat> stat = read_stat(pid);
  if (!stat || stat->short_name != "gwatt") return false;
  const std::string line = os::read_file(proc_directory(pid) + "/cmdline", 4096).text_or("");
  const std::vector<std::string_view> words = text::split(line, '\0');
  return std::ranges::find(words, "govern") < std::ranges::find(words, "--");
}

std::string describe_live_lease(const LeaseJournal& journal) {
  return (is_governor(journal.holder.pid) ? "governed at " : "held at ") +
         (journal.held.empty() ? "the default" : describe_values(journal.held)) + " by " +
         journal.describe_holder();
}

// Returns an empty string if there is no such lease.
std::string describe_foreign_lease(const JournalFile& file) {
  try {
    const std::optional<LeaseJournal> journal = LeaseJournal::read(file.path);
    if (!journal) return "";
    const std::string values = describe_values(journal->held);
    if (journal->is_abandoned())
      return "left at " + values + " by a lease that has died: run `gwatt restore`";
    if (journal->holder.is_running() &&
        descends_from(static_cast<unsigned>(getpid()), journal->holder.pid)) {
      return "";
    }
    return describe_live_lease(*journal);
  } catch (const Error&) {
    return "a lease's journal cannot be read, so its settings are not known";
  }
}

}  // namespace

// Paths are made absolute, since the guard leaves the caller's working directory.
TargetMachine target_machine_of(const MonitorSettings& settings) {
  const auto absolute = [](const std::string& path) {
    return path.empty() ? path : os::real_path(path).value_or(path);
  };
  const std::string nvml = settings.demo ? find_simulator(settings.simulated) : settings.nvml;
  const std::string sysroot = absolute(settings.sysroot);
  return {sysroot == "/" ? "" : sysroot,
          nvml.find('/') != std::string::npos ? absolute(nvml) : nvml};
}

std::vector<ControlledGpu> find_devices(const MonitorSettings& settings,
                                        const std::optional<GpuSelection>& selection) {
  Query query = selection ? selection->query() : Query();
  query.gpu_fields.add(identity_fields());
  query.may_list_processes = false;
  Monitor monitor(settings);
  Snapshot snapshot = monitor.sample(query);
  if (selection) query.gpus = monitor.resolve(*selection, snapshot);
  std::erase_if(snapshot.gpus, [&](const Gpu& one) { return !query.wants_gpu(one.index()); });
  return devices_in(settings, snapshot);
}

std::vector<ControlledGpu> devices_in(const MonitorSettings& settings, const Snapshot& snapshot) {
  using enum GpuField;
  const bool has_jetson =
      settings.sees_sysfs() && !jetson::find_board(SystemRoot(settings.sysroot)).devfreq.empty();
  std::vector<ControlledGpu> devices;
  for (const Gpu& one : snapshot.gpus) {
    std::string id = one[is_nvidia(one) ? uuid : pci_address].text_or("");
    if (has_jetson && one.index() == 0) id = "jetson";
    devices.push_back({one.index(), one[name], is_device_id(id) ? id : "", snapshot.simulated});
  }
  return devices;
}

std::string title_of_device(const std::string& id, const std::vector<ControlledGpu>& devices) {
  const auto device = std::ranges::find(devices, id, &ControlledGpu::id);
  return device != devices.end() ? device->title() : id;
}

std::vector<std::string> abandoned_lease_warnings(const TargetMachine& machine,
                                                  const std::vector<ControlledGpu>& devices) {
  std::vector<std::string> warnings;
  for (const JournalFile& file : list_journals(machine)) {
    try {
      const std::optional<LeaseJournal> journal = LeaseJournal::read(file.path);
      if (!journal || !journal->is_abandoned()) continue;
      warnings.push_back("a lease has died, and left " + title_of_device(file.device, devices) +
                         " at " + describe_values(journal->held) + ". Run `gwatt restore`");
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
  }
  return warnings;
}

std::vector<std::string> live_lease_notices(const TargetMachine& machine,
                                            const std::vector<ControlledGpu>& devices) {
  std::map<std::string, std::set<int>> gpus;
  for (const JournalFile& file : list_journals(machine)) {
    const ControlledGpu* const device = find_by(devices, file.device, &ControlledGpu::id);
    try {
      const std::optional<LeaseJournal> journal = LeaseJournal::read(file.path);
      if (device != nullptr && journal && journal->holder.is_running())
        gpus[describe_live_lease(*journal)].insert(device->gpu);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): abandoned_lease_warnings reports it.
    }
  }
  return mapped(gpus, [](const auto& lease) {
    return "GPU " + text::number_ranges(lease.second) + ": " + lease.first;
  });
}

std::map<int, std::string> others_leases(const MonitorSettings& settings,
                                         const Snapshot& snapshot) {
  const std::vector<JournalFile> files = list_journals(target_machine_of(settings));
  if (files.empty()) return {};
  std::map<int, std::string> reasons;
  for (const ControlledGpu& device : devices_in(settings, snapshot)) {
    for (const JournalFile& file : files) {
      if (file.device != device.id) continue;
      if (std::string reason = describe_foreign_lease(file); !reason.empty())
        reasons.emplace(device.gpu, std::move(reason));
    }
  }
  return reasons;
}

}  // namespace gwatt::control

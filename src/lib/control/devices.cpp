#include "lib/control/devices.hpp"

#include <unistd.h>

#include <algorithm>

#include "lib/monitor/monitor.hpp"
#include "lib/os/ancestry.hpp"
#include "lib/os/file.hpp"
#include "lib/sources/jetson/board.hpp"

namespace gwatt::control {
namespace {

// Empty if there is none.
std::string foreign_hold(const JournalFile& file) {
  try {
    const std::optional<Journal> journal = Journal::read(file.path);
    if (!journal) return "";
    const std::string values = values_in_words(journal->held);
    if (journal->is_abandoned())
      return "left at " + values + " by a lease that has died: run `gwatt restore`";
    if (journal->holder.is_running() &&
        descends_from(static_cast<unsigned>(getpid()), journal->holder.pid)) {
      return "";
    }
    return "held at " + values + " by " + journal->holder_in_words();
  } catch (const Error&) {
    return "a lease's journal cannot be read, so its settings are not known";
  }
}

}  // namespace

// The guard leaves the caller's directory.
World world_of(const Settings& settings) {
  const auto absolute = [](const std::string& path) {
    return path.empty() ? path : os::real_path(path).value_or(path);
  };
  const std::string nvml = settings.demo ? find_simulator(settings.simulated) : settings.nvml;
  const std::string sysroot = absolute(settings.sysroot);
  return {sysroot == "/" ? "" : sysroot,
          nvml.find('/') != std::string::npos ? absolute(nvml) : nvml};
}

std::vector<Device> find_devices(const Settings& settings,
                                 const std::optional<Selection>& selection) {
  Query query = selection ? selection->query() : Query();
  query.gpu_fields.add(identity_fields());
  query.may_list_processes = false;
  Monitor monitor(settings);
  Snapshot snapshot = monitor.sample(query);
  if (selection) query.gpus = monitor.resolve(*selection, snapshot);
  std::erase_if(snapshot.gpus, [&](const Gpu& one) { return !query.wants_gpu(one.index()); });
  return devices_in(settings, snapshot);
}

std::vector<Device> devices_in(const Settings& settings, const Snapshot& snapshot) {
  using enum GpuField;
  const bool has_jetson =
      settings.sees_sysfs() && !jetson::find_board(SystemRoot(settings.sysroot)).devfreq.empty();
  std::vector<Device> devices;
  for (const Gpu& one : snapshot.gpus) {
    std::string id = one[is_nvidia(one) ? uuid : pci_address].text_or("");
    if (has_jetson && one.index() == 0) id = "jetson";
    devices.push_back({one.index(), one[name], is_device_id(id) ? id : "", snapshot.simulated});
  }
  return devices;
}

std::string title_of_device(const std::string& id, const std::vector<Device>& devices) {
  const auto device = std::ranges::find(devices, id, &Device::id);
  return device != devices.end() ? device->title() : id;
}

std::vector<std::string> warnings_of_leftovers(const World& world,
                                               const std::vector<Device>& devices) {
  std::vector<std::string> warnings;
  for (const JournalFile& file : list_journals(world)) {
    try {
      const std::optional<Journal> journal = Journal::read(file.path);
      if (!journal || !journal->is_abandoned()) continue;
      warnings.push_back("a lease has died, and left " + title_of_device(file.device, devices) +
                         " at " + values_in_words(journal->held) + ". Run `gwatt restore`");
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
  }
  return warnings;
}

std::map<int, std::string> others_leases(const Settings& settings, const Snapshot& snapshot) {
  const std::vector<JournalFile> files = list_journals(world_of(settings));
  if (files.empty()) return {};
  std::map<int, std::string> reasons;
  for (const Device& device : devices_in(settings, snapshot)) {
    for (const JournalFile& file : files) {
      if (file.device != device.id) continue;
      if (std::string reason = foreign_hold(file); !reason.empty())
        reasons.emplace(device.gpu, std::move(reason));
    }
  }
  return reasons;
}

}  // namespace gwatt::control

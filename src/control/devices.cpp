#include "control/devices.hpp"

#include "monitor/monitor.hpp"
#include "os/file.hpp"
#include "sources/jetson/board.hpp"

namespace gwatt::control {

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
  using enum GpuField;
  Query query = selection ? selection->query() : Query();
  query.gpu_fields.add(identity_fields());
  query.may_list_processes = false;
  const Snapshot snapshot = Monitor(settings).sample(query);
  if (selection) query.gpus = selection->resolve(snapshot.gpus);
  const bool has_jetson =
      settings.sees_sysfs() && !jetson::find_board(SystemRoot(settings.sysroot)).devfreq.empty();
  std::vector<Device> devices;
  for (const Gpu& one : snapshot.gpus) {
    if (!query.wants_gpu(one.index())) continue;
    std::string id = one[is_nvidia(one) ? uuid : pci_address].text_or("");
    if (has_jetson && one.index() == 0) id = "jetson";
    devices.push_back({one.index(), one[name], is_device_id(id) ? id : "", snapshot.simulated});
  }
  return devices;
}

std::vector<std::string> warnings_of_leftovers(const World& world) {
  std::vector<std::string> warnings;
  for (const JournalFile& file : list_journals(world)) {
    try {
      const std::optional<Journal> journal = Journal::read(file.path);
      if (!journal || !journal->is_abandoned()) continue;
      warnings.push_back("a lease has died, and left " + file.device + " at " +
                         values_in_words(journal->held) + ". Run `gwatt restore`");
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
  }
  return warnings;
}

}  // namespace gwatt::control

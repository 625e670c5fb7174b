// The GPUs of a machine, as their guards know them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/control/journal.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"

namespace gwatt::control {

struct Device {
  int gpu = 0;
  Value name;
  std::string id;  ///< Empty if it cannot be addressed, as when it is lost.
  bool simulated = false;

  [[nodiscard]] std::string title() const { return "GPU " + std::to_string(gpu); }
};

/// Throws Error if the settings name something that is not there.
World world_of(const Settings& settings);

/// The chosen ones, or all. Throws Error if the selection does not match.
std::vector<Device> find_devices(const Settings& settings,
                                 const std::optional<Selection>& selection);

/// Those of a live snapshot that has the identity fields.
std::vector<Device> devices_in(const Settings& settings, const Snapshot& snapshot);

/// Such as `GPU 7`; the id itself if none of the devices has it.
std::string title_of_device(const std::string& id, const std::vector<Device>& devices);

/// A sentence for each journal that nobody is left to act on, or that is damaged.
std::vector<std::string> warnings_of_leftovers(const World& world,
                                               const std::vector<Device>& devices = {});

/// By index, why a GPU's settings are another's. A lease that this process runs within is its own.
std::map<int, std::string> others_leases(const Settings& settings, const Snapshot& snapshot);

}  // namespace gwatt::control

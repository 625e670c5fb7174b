// The GPUs of a machine, as their guards know them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/journal.hpp"
#include "monitor/selection.hpp"
#include "monitor/settings.hpp"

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

/// A sentence for each journal that nobody is left to act on, or that is damaged.
std::vector<std::string> warnings_of_leftovers(const World& world);

}  // namespace gwatt::control

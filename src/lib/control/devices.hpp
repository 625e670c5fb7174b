// Lists a machine's GPUs with the ids by which guards and journals know them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/control/journal.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"

namespace gwatt::control {

struct ControlledGpu {
  int gpu = 0;
  Value name;
  std::string id;  ///< The id is empty if the GPU cannot be addressed, as when it is lost.
  bool simulated = false;

  [[nodiscard]] std::string title() const { return "GPU " + std::to_string(gpu); }
};

/// Throws Error if the settings name something that does not exist.
TargetMachine target_machine_of(const MonitorSettings& settings);

/// Returns the selected GPUs, or all without a selection. Throws Error if the selection does not
/// match.
std::vector<ControlledGpu> find_devices(const MonitorSettings& settings,
                                        const std::optional<GpuSelection>& selection);

/// REQUIRES: `snapshot` is live and has the identity fields.
std::vector<ControlledGpu> devices_in(const MonitorSettings& settings, const Snapshot& snapshot);

/// Returns a title such as `GPU 7`, or the id itself if none of the devices has it.
std::string title_of_device(const std::string& id, const std::vector<ControlledGpu>& devices);

/// Returns a sentence for each journal that is damaged, or whose holder and guard are both gone.
std::vector<std::string> abandoned_lease_warnings(const TargetMachine& machine,
                                                  const std::vector<ControlledGpu>& devices = {});

/// Returns a sentence for each living holder, such as `GPU 0-3: governed at GPU clock 1410 MHz by
/// process 42 (gwatt) of ada`.
std::vector<std::string> live_lease_notices(const TargetMachine& machine,
                                            const std::vector<ControlledGpu>& devices);

/// Returns, by GPU index, a description of each lease that another process holds. A lease that this
/// process runs within counts as its own.
std::map<int, std::string> others_leases(const MonitorSettings& settings, const Snapshot& snapshot);

}  // namespace gwatt::control

// What each GPU allows, and who holds it. Finding that out changes nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/control/devices.hpp"

namespace gwatt::control {

struct Overview {
  Device device;
  std::vector<KnobState> knobs;  ///< In the order of control::knobs.
  std::optional<Journal> lease;
  /// MHz, if something other than a lease has made a Jetson's floor and ceiling equal.
  std::optional<double> pinned_clock;
};

std::vector<Overview> read_overviews(const Settings& settings,
                                     const std::optional<Selection>& selection);

/// An object with the list `gpus`.
std::string overviews_json(const std::vector<Overview>& overviews, bool is_demo);

}  // namespace gwatt::control

// The terms of a health verdict: a status, an action, and the reasons for them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "lib/model/value.hpp"

namespace gwatt {

/// The statuses are in order of rising severity.
enum class HealthStatus : std::uint8_t { ok, unknown, warn, fail };
inline constexpr auto health_status_names =
    std::to_array<std::string_view>({"ok", "unknown", "warn", "fail"});

/// The actions are in order of rising effort.
enum class HealthAction : std::uint8_t { none, restart_job, reset_gpu, reboot, inspect };
inline constexpr auto health_action_names =
    std::to_array<std::string_view>({"none", "restart_job", "reset_gpu", "reboot", "inspect"});

constexpr std::string_view name_of(HealthStatus status) {
  return health_status_names.at(static_cast<std::size_t>(status));
}
constexpr std::string_view name_of(HealthAction action) {
  return health_action_names.at(static_cast<std::size_t>(action));
}

struct HealthReason {
  std::string id;  ///< This is a stable word for programs, such as `xid` or `remap_failure`.
  HealthStatus status = HealthStatus::ok;
  HealthAction action = HealthAction::none;
  /// The title is a few words that stay the same while the reason lasts, and name no program.
  std::string title;
  std::string evidence;  ///< This is whole sentences, and may quote untrusted text.
  /// The age is the seconds since it last happened. A present state or a count has none.
  Value age = {};
};

}  // namespace gwatt

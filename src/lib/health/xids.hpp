// What each of NVIDIA's Xid errors means, what to do about it, and what counts as one burst.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/model/health.hpp"

namespace gwatt::health {

/// The driver's "GPU unavailable" event may come without a number, and then has this one.
inline constexpr std::uint64_t xid_unavailable = 0;
inline constexpr std::uint64_t xid_off_the_bus = 79, xid_recovery_action = 154;

struct XidInfo {
  std::string_view name;
  HealthStatus status;
  HealthAction action;
  bool is_programs = false;  ///< A program usually causes it, and the GPU is not at fault.

  [[nodiscard]] bool is_harmless() const { return status == HealthStatus::ok && !is_programs; }
};

/// An Xid that the table lacks is a warning.
XidInfo xid_info(std::uint64_t xid);

/// Returns a text such as `Xid 79, fell off the bus`.
std::string xid_title(std::uint64_t xid);

/// Tells the first of a burst of one Xid from the rest. The driver raises an Xid once for each
/// channel that it tears down, and reports some in two ways.
class XidBurst {
 public:
  /// Returns whether an Xid at that time begins a burst. Times may be a little out of order.
  bool begins(double time);

 private:
  std::optional<double> began_at_;
  double last_at_ = 0;
};

}  // namespace gwatt::health

// The governor's lease on a job's GPUs, and the settings that it may try on them.
#pragma once

#include "features/tune/search.hpp"
#include "lib/control/lease.hpp"

namespace gwatt::app {

/// Its functions throw Error.
class GovernedGpus {
 public:
  /// Keeps other leases out, and changes nothing. It refuses what `gwatt lock` would.
  GovernedGpus(const MonitorSettings& settings, const GpuSelection& selection, bool overrides);

  [[nodiscard]] const std::vector<SearchAxis>& axes() const { return axes_; }

  /// Returns false, and stays as it was, if the driver lists clocks but turns out not to lock them.
  /// `axes` then has the power limit.
  bool hold(const control::SettingValues& setting);

  /// See Lease::renew. The failure is `absent` if the lease has ended.
  void renew();

  void release() { lease_.release(); }

 private:
  control::Lease lease_;
  std::vector<SearchAxis> axes_;
  std::vector<SearchAxis>
      other_axes_;  ///< This has the power limit, until a clock has been locked.
};

}  // namespace gwatt::app

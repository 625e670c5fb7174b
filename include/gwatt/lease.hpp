// Holds a GPU's clocks or power limit. Link with -lgwatt.
//
//   gwatt::Settings wanted;
//   wanted.gpu_clock = 1200;
//   gwatt::Lease lease(wanted, "0");
//   work();
#pragma once

#include "gwatt/base.hpp"

namespace gwatt {
inline namespace v1 {

/// In MHz and W. What stays 0 is left alone.
struct Settings {
  double gpu_clock = 0;
  double mem_clock = 0;
  double power_limit = 0;
  bool override = false;  ///< Takes a GPU that is refused for the sake of others.
};

/// The earlier settings come back when it is released or destroyed, or when the process ends in any
/// way. A forked child has no part in it. Its functions throw gwatt::Error.
class Lease {
 public:
  /// `gpus` is a list as for --gpu. It may be empty on a machine with one GPU.
  explicit Lease(const Settings& settings, const std::string& gpus = "")
      : lease_(nullptr, gwatt_lease_free) {
    lease_.reset(detail::checked(gwatt_lease_open, gpus.empty() ? nullptr : gpus.c_str(), nullptr));
    set(settings);
  }

  /// Holds exactly these from now on; on a failure, what it held before.
  void set(const Settings& settings) {
    const gwatt_settings wanted{settings.gpu_clock, settings.mem_clock, settings.power_limit, {}};
    gwatt_lease_override(lease_.get(), settings.override);
    gwatt_error error;
    if (!gwatt_lease_set(lease_.get(), &wanted, &error)) throw Error(error);
  }

  /// Unlike the destructor, it tells of a failure.
  void release() {
    gwatt_error error;
    if (!gwatt_lease_release(lease_.get(), &error)) throw Error(error);
  }

  /// On its first GPU, after snapping to what that supports.
  [[nodiscard]] Settings held() const {
    const gwatt_settings held = gwatt_lease_held(lease_.get());
    return {held.gpu_clock, held.mem_clock, held.power_limit};
  }

  /// A line for each value that was snapped or not reached, and for each GPU that is no longer
  /// held.
  [[nodiscard]] std::string notices() const {
    return detail::take_text(gwatt_lease_notices(lease_.get()));
  }

 private:
  std::unique_ptr<gwatt_lease, void (*)(gwatt_lease*)> lease_;
};

[[nodiscard]] inline Lease lock(const Settings& settings, const std::string& gpus = "") {
  return Lease(settings, gpus);
}

}  // namespace v1
}  // namespace gwatt

// The energy meter behind the library's windows, which samples on a thread of its own.
#pragma once

#include <memory>
#include <optional>

#include "lib/energy/measurement.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"

namespace gwatt::energy {

/// Measures windows of a live machine, which may nest and overlap. Its thread samples while a
/// window is open and for a few seconds more, and otherwise sleeps. It is thread-safe, but a forked
/// child must not use it.
class EnergyMeter : NonCopyable {
 public:
  struct MeterWindow;

  /// Says which processes and GPUs are measured.
  struct MeasuredJob {
    unsigned root = 0;                       ///< The job is this process and its descendants.
    std::optional<GpuSelection> named = {};  ///< All energy of these GPUs counts as the job's.
    /// Without `named`, this selects the NVIDIA GPUs that the job can see.
    std::optional<GpuSelection> visible = {};
    std::vector<unsigned> preexisting_pids = {};  ///< See JobProcesses.
  };

  /// Throws Error if the settings or the job name something that does not exist.
  EnergyMeter(const MonitorSettings& settings, const MeasuredJob& measured_job);
  /// The destructor never waits long. It abandons a thread that is stuck in a sensor's file.
  ~EnergyMeter();

  /// Returns messages for the user about the GPUs that were named.
  [[nodiscard]] const std::vector<std::string>& notices() const;

  /// Opens a window. It waits for one sample if the thread was asleep.
  std::shared_ptr<MeterWindow> begin();

  /// Closes a window without waiting. Only the first call counts.
  void end(const std::shared_ptr<MeterWindow>& window);

  /// Returns a Jetson's power mode when the window began.
  static const Value& power_mode_of(const MeterWindow& window);

  /// Waits until the sensors have caught up with the window's end, which takes until 0.125 s after
  /// it. An open window gives its figures so far.
  Measurement read(const std::shared_ptr<MeterWindow>& window);

 private:
  struct MeterState;
  std::shared_ptr<MeterState> state_;
};

}  // namespace gwatt::energy

// Keeps the recent readings of all power sensors, from which windows of any length are measured.
#pragma once

#include <map>

#include "lib/energy/estimator.hpp"
#include "lib/model/query.hpp"

namespace gwatt::energy {

/// These return the queries for `power_sample_of`, and for SensorHistory::describe as well.
Query power_query();
Query describing_query();

PowerSample power_sample_of(const Snapshot& snapshot, double time);

/// Returns the GPU's power, or `error` if no GPU could draw that, such as 0 W while it is busy.
Value plausible_power(const GpuSample& gpu);
Value plausible_power(const Gpu& gpu);

/// Returns whether heat, power or the hardware slows the GPU down, rather than a setting.
bool is_throttled(const Value& throttle);

/// A GPU's id is its index. A host part's id is -1 minus its position, and the rails follow the
/// parts.
using SensorId = int;

/// The checkpoints of every sensor at the start or the end of a window.
struct WindowEdge {
  double time = 0;
  std::map<SensorId, SensorCheckpoint> checkpoints;
};

/// The sum of windows that do not overlap, added in their order. SensorHistory fills and reads it.
struct WindowAccumulator {
  double seconds = 0;
  double windows = 0;
  std::optional<double> last_end;
  std::map<SensorId, EnergyEstimator> estimates;
  std::map<SensorId, UsageSums> uses;
  std::map<SensorId, UsageSums> assigned_uses;

  /// Marks what these GPUs drew in the windows since the last call as not the job's.
  void assign_to_others(const std::vector<int>& gpus_of_others);
};

/// The recent readings of a machine's power sensors, live or from a file. A window of any length
/// needs only its two edges, so memory does not grow with time.
class SensorHistory {
 public:
  /// Learns the kinds and scopes of the sensors.
  void describe(const Snapshot& snapshot);

  /// REQUIRES: the samples' times never decrease.
  void add(const PowerSample& sample);

  /// See UsageTrace::add.
  void add_use(int gpu, double time, const UsageSums& rates) {
    channels_[gpu].use.add(time, rates);
  }
  [[nodiscard]] bool has_use_of(int gpu) const;

  /// The edge is most accurate once the samples reach `context_seconds` past `time`.
  [[nodiscard]] WindowEdge edge(double time) const;

  void add_window(WindowAccumulator& accumulator, const WindowEdge& begin,
                  const WindowEdge& end) const;

  [[nodiscard]] Measurement measure(const WindowAccumulator& accumulator) const;

  /// Drops old readings. No edge before `time` may be requested afterwards.
  void forget_before(double time);

  /// Drops all readings, but keeps what is known about the sensors.
  void clear();

 private:
  struct SensorChannel {
    SensorTraits sensor;
    bool is_described = false;
    Value scope;
    PowerTrace power;
    CounterTrace counter;
    UsageTrace use;

    void add(double time, const PowerReading& reading, bool throttled);
    [[nodiscard]] SensorCheckpoint checkpoint(double time) const;
  };

  void add_rail(double time, const RailSample& rail);

  std::map<SensorId, SensorChannel> channels_;
  std::vector<std::string> rails_;
  bool simulated_ = false;
};

}  // namespace gwatt::energy

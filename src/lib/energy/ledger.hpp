// The sensors' recent readings, from which windows of any length are measured.
#pragma once

#include <map>

#include "lib/energy/estimate.hpp"
#include "lib/model/query.hpp"

namespace gwatt::energy {

/// What a snapshot must hold for `power_sample_of`; and for Ledger::describe as well.
Query power_query();
Query describing_query();

PowerSample power_sample_of(const Snapshot& snapshot, double time);

/// `error` for what no GPU draws, such as nothing while it is busy.
Value credible_power(const GpuSample& gpu);
Value credible_power(const Gpu& gpu);

/// Whether the causes hold work back, rather than being someone's choice.
bool is_throttled(const Value& throttle);

/// A GPU's index, or -1 less the position of a host's part, where the rails follow the parts.
using SensorId = int;

/// Every sensor at one edge of a window.
struct Edge {
  double time = 0;
  std::map<SensorId, Mark> marks;
};

/// Windows that do not overlap, added up in their order. A Ledger fills and reads it.
struct Account {
  double seconds = 0;
  double windows = 0;
  std::optional<double> last_end;
  std::map<SensorId, Estimate> estimates;
  std::map<SensorId, UseTally> uses;
  std::map<SensorId, UseTally> settled_uses;

  /// What these GPUs drew in the windows since the last call is not the job's.
  void settle(const std::vector<int>& gpus_of_others);
};

/// The recent past of all of a machine's power sensors, live or from a file. A window of any length
/// needs only its two edges, so memory does not grow with time.
class Ledger {
 public:
  /// Learns the kinds and scopes of the sensors.
  void describe(const Snapshot& snapshot);

  /// Times must not go back.
  void add(const PowerSample& sample);

  /// See UseTrace::add.
  void add_use(int gpu, double time, const UseTally& rates);
  [[nodiscard]] bool has_use_of(int gpu) const;

  /// At its best once samples reach `context_seconds` past the time.
  [[nodiscard]] Edge edge(double time) const;

  void enter(Account& account, const Edge& begin, const Edge& end) const;

  [[nodiscard]] Measurement measure(const Account& account) const;

  /// No edge may be asked for before this time afterwards.
  void forget_before(double time);

  /// Forgets the readings, and keeps what it has learnt of the sensors.
  void clear();

 private:
  struct Channel {
    SensorTraits sensor;
    bool is_described = false;
    Value scope;
    PowerTrace power;
    CounterTrace counter;
    UseTrace use;

    void add(double time, const PowerReading& reading, bool throttled);
    [[nodiscard]] Mark mark(double time) const;
  };

  void add_rail(double time, const RailSample& rail);

  std::map<SensorId, Channel> channels_;
  std::vector<std::string> rails_;
  bool simulated_ = false;
};

}  // namespace gwatt::energy

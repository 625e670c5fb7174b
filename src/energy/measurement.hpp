// The results of measuring. docs/energy.md says what each key means.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/run_events.hpp"
#include "text/json.hpp"

namespace gwatt::energy {

/// The share by which any sensor may be off.
inline constexpr double calibration_error = 0.05;

struct Flags {
  bool too_short = false;
  bool counter_disagrees = false;
  bool throttled = false;
  bool gap = false;

  void add(const Flags& other);
  [[nodiscard]] std::vector<std::string> names() const;
};

using VisitValue = std::function<void(std::string_view key, const Value& value)>;

/// What one sensor says of a stretch of time.
struct Reading {
  Value energy;
  Value energy_error;
  Value energy_method;
  Value power_scope;
  Value mean_power;
  Value partial_energy;  ///< The part that was seen, when too little was for `energy`.
  Flags flags;

  void for_each_value(const VisitValue& visit) const;
};

struct GpuReading : Reading {
  int gpu = 0;
};

struct RailReading : Reading {
  std::string name;
};

/// The energy of several GPUs: absent if any of them lacks it, or if there are none.
struct Total {
  Value energy;
  Value error;
};

struct Measurement {
  Value duration;
  bool simulated = false;
  std::vector<GpuReading> gpus;
  std::array<Reading, host_parts.size()> host;
  std::vector<RailReading> rails = {};

  [[nodiscard]] Total total() const;
  [[nodiscard]] Total total(const std::vector<int>& chosen) const;

  /// Those of the GPUs; without a GPU that has a sensor, the host's.
  [[nodiscard]] Flags flags() const;

  /// Whether a part of the host has had a reading.
  [[nodiscard]] bool has_host_part(std::size_t part) const;

  /// The keys that are neither lists nor `simulated`.
  void for_each_value(const VisitValue& visit) const;
};

/// `add_to_gpu` may give each GPU's object more keys.
void add_measurement(const Measurement& measurement, JsonObject& object,
                     const std::function<void(int gpu, JsonObject&)>& add_to_gpu = {});

}  // namespace gwatt::energy

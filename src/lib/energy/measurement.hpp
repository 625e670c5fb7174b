// The results of measuring. docs/energy.md says what each key means.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/energy/job_use.hpp"
#include "lib/model/run_events.hpp"
#include "lib/text/json.hpp"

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
  UseTally use = {};
  bool is_counted = false;  ///< It is one of the job's GPUs.
  Value job_energy = {};    ///< What of `energy` counts as the job's.
  Value job_share = {};     ///< By its processes, from 0 to 1, even where the GPU counts whole.

  [[nodiscard]] bool is_shared() const { return use.has(Use::shared); }
};

struct RailReading : Reading {
  std::string name;
};

/// The energy of several GPUs: absent if any of them lacks it, or if there are none.
struct Total {
  Value energy;
  Value error;
};

/// How a job's energy is known.
enum class Attribution : std::uint8_t { measured, shared, inferred, device };

/// The most of the machine that its sensors cover.
struct WidestEnergy : Total {
  Value scope;  ///< `board`, `gpu+cpu`, `gpu` or `cpu`.
};

/// The ledger gives the sensors' readings, and `attribute` the job's figures.
struct Measurement {
  Value duration;
  bool simulated = false;
  std::vector<GpuReading> gpus;
  std::array<Reading, host_parts.size()> host;
  std::vector<RailReading> rails = {};

  Total job = {};                               ///< Its own.
  Total used = {};                              ///< All that its GPUs drew.
  std::optional<Attribution> attribution = {};  ///< Absent if it has no GPU.

  [[nodiscard]] std::vector<int> counted_gpus() const;
  [[nodiscard]] Value mean_power() const;
  [[nodiscard]] WidestEnergy widest() const;

  /// Those of the job's GPUs, or of all if it has none; without a GPU that has a sensor, the
  /// host's.
  [[nodiscard]] Flags flags() const;

  /// Whether a part of the host has had a reading.
  [[nodiscard]] bool has_host_part(std::size_t part) const;

  /// The keys that are neither lists nor `simulated`.
  void for_each_value(const VisitValue& visit) const;
};

/// `amount / count`; absent for a count of nothing.
inline Value per(const Value& amount, double count) {
  return count > 0 || !amount.present() ? scaled(amount, 1, count) : Reason::pending;
}

/// `add_to_gpu` may give each GPU's object more keys.
void add_measurement(const Measurement& measurement, JsonObject& object,
                     const std::function<void(int gpu, JsonObject&)>& add_to_gpu = {});

}  // namespace gwatt::energy

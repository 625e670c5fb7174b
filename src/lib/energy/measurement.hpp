// The results of an energy measurement, and their JSON. docs/reference/energy.md says what each key
// means.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/energy/job_usage.hpp"
#include "lib/model/power_sample.hpp"
#include "lib/text/json.hpp"

namespace gwatt::energy {

/// Any sensor may be off by this share of its reading.
inline constexpr double calibration_error = 0.05;

struct QualityFlags {
  bool too_short = false;
  bool counter_disagrees = false;
  bool throttled = false;
  bool gap = false;

  void add(const QualityFlags& other);
  [[nodiscard]] std::vector<std::string> names() const;
};

using ValueVisitor = std::function<void(std::string_view key, const Value& value)>;

/// The energy that one sensor measured over a stretch of time.
struct SensorEnergy {
  Value energy;
  Value energy_error;
  Value energy_method;
  Value power_scope;
  Value mean_power;
  /// This is the energy of the part that was seen, if that was too little to give `energy`.
  Value partial_energy;
  QualityFlags flags;

  void for_each_value(const ValueVisitor& visit) const;
};

struct GpuEnergy : SensorEnergy {
  int gpu = 0;
  UsageSums use = {};
  bool is_counted = false;  ///< True if this is one of the job's GPUs.
  Value job_energy = {};    ///< This part of `energy` counts as the job's.
  /// This is the share of the job's processes, from 0 to 1, even if the whole GPU counts.
  Value job_share = {};

  [[nodiscard]] bool is_shared() const { return use.has(UsageTerm::shared); }
};

struct RailEnergy : SensorEnergy {
  std::string name;
};

/// The energy of several GPUs. It is absent if any of them lacks it, or if there are none.
struct EnergyTotal {
  Value energy;
  Value error;
};

/// Says how a job's energy was determined.
enum class Attribution : std::uint8_t { measured, shared, inferred, device };

/// The energy of the largest part of the machine that its sensors cover.
struct WidestEnergy : EnergyTotal {
  Value scope;  ///< The scope is `board`, `gpu+cpu`, `gpu` or `cpu`.
};

/// SensorHistory::measure fills in the sensors' energy, and `attribute` fills in the job's.
struct Measurement {
  Value duration;
  bool simulated = false;
  std::vector<GpuEnergy> gpus;
  std::array<SensorEnergy, host_parts.size()> host;
  std::vector<RailEnergy> rails = {};

  EnergyTotal job = {};   ///< This is the job's own energy.
  EnergyTotal used = {};  ///< This is all that the job's GPUs drew.
  /// The attribution is absent if the job has no GPU.
  std::optional<Attribution> attribution = {};

  [[nodiscard]] std::vector<int> counted_gpus() const;
  [[nodiscard]] Value mean_power() const;
  [[nodiscard]] WidestEnergy widest() const;

  /// Returns the flags of the job's GPUs, or of all GPUs if it has none. If no GPU has a sensor,
  /// the host's flags are added.
  [[nodiscard]] QualityFlags flags() const;

  /// Returns whether this part of the host has had a reading.
  [[nodiscard]] bool has_host_part(std::size_t part) const;

  /// Visits each JSON key, except for the lists and `simulated`.
  void for_each_value(const ValueVisitor& visit) const;
};

/// Returns `amount / count`, or `pending` if the count is zero.
inline Value per(const Value& amount, double count) {
  return count > 0 || !amount.present() ? scaled(amount, 1, count) : Reason::pending;
}

/// Adds the measurement's keys to `object`. `add_to_gpu` may add more keys to each GPU's object.
void add_measurement(const Measurement& measurement, JsonObject& object,
                     const std::function<void(int gpu, JsonObject&)>& add_to_gpu = {});

}  // namespace gwatt::energy

// The simulated driver's state, and the wrappers that apply its faults, delays and lock to every
// call.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "control_store.hpp"
#include "exports.hpp"

namespace gwatt::nvml {

struct OpaqueDevice {
  unsigned gpu = 0;
  const sim::MigSlice* slice = nullptr;
};

}  // namespace gwatt::nvml

namespace gwatt::sim {

using nvml::Handle;
using nvml::Status;
using Cost = std::chrono::microseconds;

class Driver {
 public:
  explicit Driver(Config configuration);

  /// Returns null if GWATT_SIM is invalid. The driver is never destroyed, since threads may be in a
  /// call at exit.
  static Driver* instance();
  static const std::string& config_error();

  /// Returns the seconds since boot, unless the configuration freezes time.
  [[nodiscard]] double now() const;

  [[nodiscard]] Handle handle_of(unsigned gpu, const MigSlice* slice = nullptr);
  [[nodiscard]] bool is_handle(Handle handle) const;
  /// Returns the faults that are active now.
  [[nodiscard]] Faults faults() const;

  /// Logs a call, applies the faults to it, and waits for its cost. A call that the real library
  /// answers from memory (`cached`) hangs, crashes or is denied only if the configuration names it.
  Status begin_call(std::string_view function, std::optional<unsigned> gpu, Cost cost, bool cached);

  [[nodiscard]] History history(unsigned gpu) const;
  /// With `from` at 0, this returns a counter that never falls.
  [[nodiscard]] Totals totals(unsigned gpu, double from, double to) const;
  void set_controls(unsigned gpu, const std::function<void(Controls&)>& edit);
  /// Loads the GPU with a real process's work from now on, unless time is frozen.
  void keep_busy(unsigned gpu, double until);

  const Config config;
  std::atomic<int> users = 0;
  std::atomic<bool> attached = false;

 private:
  static constexpr std::size_t handles_a_gpu = 8;
  std::array<nvml::OpaqueDevice, max_gpus * handles_a_gpu> devices_;
  ControlStore store_;
  os::Instant loaded_at_ = os::Clock::now();
  os::Descriptor call_log_;
  std::mutex one_call_at_a_time_;

  /// Under `load=claims` each process has seen other loads, so it cannot use another's sums.
  struct OwnSums {
    double until = 0;
    Totals totals;
  };
  mutable std::array<OwnSums, max_gpus> own_sums_;
  mutable std::mutex own_sums_mutex_;
};

/// A GPU or MIG instance during one call.
struct Device {
  Driver& driver;
  unsigned index;
  const MigSlice* slice;
  double now;

  [[nodiscard]] const Config& config() const { return driver.config; }
  [[nodiscard]] const GpuModel& model() const { return driver.config.machine.model_of(index); }
  [[nodiscard]] bool has_mig() const { return config().has_mig(index); }
  [[nodiscard]] Controls controls() const { return driver.history(index).requested(); }

  [[nodiscard]] bool has(Defect defect) const;
  /// Returns a number such as 580.082.
  [[nodiscard]] double driver_version() const;

  /// Returns when a sensor that updates every `period` seconds last did so.
  [[nodiscard]] double last_update(double period = 0.1) const;
  /// Returns the load as the sensors show it: a lower clock can keep the GPU busy for longer.
  [[nodiscard]] Load load_at(double time) const;
  [[nodiscard]] Load load() const { return load_at(last_update()); }
  [[nodiscard]] OperatingPoint point() const;
  /// Returns the jobs on this GPU, or in this instance.
  [[nodiscard]] std::vector<Job> jobs() const;
};

struct CallTraits {
  const char* function;
  Cost cost{0};
  bool cached = false;
  bool for_instances = false;  ///< True if the call also accepts a MIG instance's handle.
};

/// Runs `body(Driver&)` as a call about no GPU.
template <class Body>
Status system_call(const char* function, const Body& body) {
  Driver* const driver = Driver::instance();
  if (driver == nullptr || driver->users == 0) return Status::uninitialized;
  const Status status = driver->begin_call(function, std::nullopt, Cost(0), true);
  return status == Status::success ? body(*driver) : status;
}

/// Runs `body(const Device&)` as a call about a GPU.
template <class Body>
Status device_call(const CallTraits& call, Handle handle, const Body& body) {
  Driver* const driver = Driver::instance();
  if (driver == nullptr || driver->users == 0) return Status::uninitialized;
  if (!driver->is_handle(handle) || (handle->slice != nullptr && !call.for_instances)) {
    return Status::invalid_argument;
  }
  const Status status = driver->begin_call(call.function, handle->gpu, call.cost, call.cached);
  if (status != Status::success) return status;
  if (!call.cached && !driver->config.machine.gpu.reports_readings) return Status::not_supported;
  return body(Device{*driver, handle->gpu, handle->slice, driver->now()});
}

/// Stores a call's result.
template <class Target, class Result>
Status store_result(Target* target, const Result& result, bool supported = true) {
  if (target == nullptr) return Status::invalid_argument;
  if (!supported) return Status::not_supported;
  *target = static_cast<Target>(result);
  return Status::success;
}

/// Returns the value of a field id that is about errors or links, or nothing for any other.
std::optional<double> health_field(const Device& device, unsigned id, unsigned scope);

nvml::PciInfo pci_info_of(const GpuModel& model, unsigned gpu);

Status store_text(char* buffer, unsigned size, std::string_view text);

/// Stores a list by NVML's rule: `count` is the capacity on entry, and the list's length on return.
template <class ControlSlot>
Status store_list(unsigned* count, ControlSlot* target, const std::vector<ControlSlot>& entries) {
  if (count == nullptr) return Status::invalid_argument;
  const unsigned room = std::exchange(*count, static_cast<unsigned>(entries.size()));
  if (entries.empty()) return Status::success;
  if (room < entries.size() || target == nullptr) return Status::insufficient_size;
  std::ranges::copy(entries, target);
  return Status::success;
}

}  // namespace gwatt::sim

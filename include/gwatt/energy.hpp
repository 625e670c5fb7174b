// What a piece of work costs in joules. Link with -lgwatt.
//
//   gwatt::Window window = gwatt::measure("solve");
//   solve();
//   cudaDeviceSynchronize();
//   const gwatt::Measurement cost = window.end();
//   if (cost.energy) std::cout << *cost.energy << " J +- " << *cost.energy_error << "\n";
#pragma once

#include <atomic>

#include "gwatt/snapshot.hpp"

namespace gwatt {
inline namespace v1 {

namespace detail {

inline bool is_set(const gwatt_record* record, const char* key) {
  double number = 0;
  return gwatt_record_number(record, key, &number) && number > 0;
}

}  // namespace detail

/// What one sensor says of a window.
struct SensorEnergy {
  Reading<double> energy;        ///< Joules.
  Reading<double> energy_error;  ///< Plus or minus, in joules.
  Reading<std::string> energy_method;
  Reading<std::string> power_scope;
  Reading<double> mean_power;
  Reading<double> partial_energy;  ///< The part that was seen, when too little was for `energy`.
  std::vector<std::string> flags;
  Reading<std::int64_t> gpu;   ///< A GPU's index.
  Reading<std::string> part;   ///< For the host: "cpu", "dram" or "board".
  Reading<std::string> name;   ///< A rail's.
  Reading<double> job_energy;  ///< What of a GPU's `energy` counts as the job's.
  Reading<double> job_share;   ///< By its processes, even where the GPU counts whole.
  bool counted = false;        ///< The GPU is one of the job's.
  bool shared = false;         ///< Something else held the GPU, or gave it work.

  friend void fill(SensorEnergy& self, const gwatt_record* record) {
    detail::read(self.energy, record, "energy");
    detail::read(self.energy_error, record, "energy_error");
    detail::read(self.energy_method, record, "energy_method");
    detail::read(self.power_scope, record, "power_scope");
    detail::read(self.mean_power, record, "mean_power");
    detail::read(self.partial_energy, record, "partial_energy");
    detail::read(self.gpu, record, "gpu");
    detail::read(self.part, record, "part");
    detail::read(self.name, record, "name");
    detail::read(self.job_energy, record, "job_energy");
    detail::read(self.job_share, record, "job_share");
    self.counted = detail::is_set(record, "counted");
    self.shared = detail::is_set(record, "shared");
    self.flags = detail::split_causes(gwatt_record_text(record, "flags"));
  }
};

struct Measurement {
  double duration = 0;           ///< Seconds.
  Reading<double> energy;        ///< The job's own. Absent if it has no GPU, or one lacks a sensor.
  Reading<double> energy_error;  ///< Plus or minus, in joules.
  /// How that is known: "measured", "shared", "inferred" or "device".
  Reading<std::string> attribution;
  Reading<double> mean_power;
  Reading<double> used_energy, used_energy_error;  ///< All that the job's GPUs drew.
  /// The most of the machine that can be read: the "board", else "gpu+cpu", "gpu" or "cpu".
  Reading<double> widest_energy, widest_energy_error;
  Reading<std::string> widest_scope;
  /// These can overlap with each other and with the GPUs: never add them up.
  Reading<double> cpu_energy, dram_energy, board_energy;
  bool simulated = false;
  /// Any of "too_short", "counter_disagrees", "throttled" and "gap".
  std::vector<std::string> flags;
  std::vector<SensorEnergy> gpus;
  std::vector<SensorEnergy> host;
  std::vector<SensorEnergy> rails;  ///< A Jetson's. They can overlap too.
  std::string json;
  Reading<std::string> power_mode;  ///< A Jetson's, when the window began.
};

/// Open from its making until `end` or its destruction. Its functions throw gwatt::Error.
class Window {
 public:
  /// Takes up to 0.125 s, until the sensors have caught up. Later calls give the same result.
  Measurement end() {
    close();
    return read();
  }

  /// Ends it without waiting, for a later `read`.
  void close() noexcept { gwatt_window_end(window_.get()); }

  /// While it is open, the figures so far.
  [[nodiscard]] Measurement read() const {
    const auto taken =
        detail::owned(detail::checked(gwatt_window_read, window_.get()), gwatt_measurement_free);
    const gwatt_record* const record = gwatt_measurement_record(taken.get());
    Measurement result;
    gwatt_record_number(record, "duration", &result.duration);
    detail::read(result.energy, record, "energy");
    detail::read(result.energy_error, record, "energy_error");
    detail::read(result.attribution, record, "attribution");
    detail::read(result.mean_power, record, "mean_power");
    detail::read(result.used_energy, record, "used_energy");
    detail::read(result.used_energy_error, record, "used_energy_error");
    detail::read(result.widest_energy, record, "widest_energy");
    detail::read(result.widest_energy_error, record, "widest_energy_error");
    detail::read(result.widest_scope, record, "widest_scope");
    detail::read(result.cpu_energy, record, "cpu_energy");
    detail::read(result.dram_energy, record, "dram_energy");
    detail::read(result.board_energy, record, "board_energy");
    detail::read(result.power_mode, record, "power_mode");
    result.simulated = detail::is_set(record, "simulated");
    result.flags = detail::split_causes(gwatt_record_text(record, "flags"));
    result.gpus = detail::read_items<SensorEnergy>(record, "gpus");
    result.host = detail::read_items<SensorEnergy>(record, "host");
    result.rails = detail::read_items<SensorEnergy>(record, "rails");
    result.json = gwatt_measurement_json(taken.get());
    return result;
  }

 private:
  friend class Meter;
  explicit Window(gwatt_window* window) : window_(window, gwatt_window_free) {}

  std::unique_ptr<gwatt_window, void (*)(gwatt_window*)> window_;
};

/// Samples on its own thread while any of its windows is open. They may nest, overlap and outlive
/// it.
class Meter {
 public:
  /// `gpus` is a list as for --gpu. They count whole. If it is empty, the job's own part of its
  /// GPUs counts.
  explicit Meter(const std::string& gpus = "")
      : meter_(detail::checked(gwatt_meter_open, gpus.empty() ? nullptr : gpus.c_str()),
               gwatt_meter_close) {}

  /// A line for each GPU named that CUDA_VISIBLE_DEVICES hides.
  [[nodiscard]] std::string notices() const { return gwatt_meter_notices(meter_.get()); }

  /// A window with a name is also a section in the summary of `gwatt run`.
  [[nodiscard]] Window measure(const std::string& name = "") const {
    return Window(
        detail::checked(gwatt_window_begin, meter_.get(), name.empty() ? nullptr : name.c_str()));
  }

 private:
  std::unique_ptr<gwatt_meter, void (*)(gwatt_meter*)> meter_;
};

/// A window of a Meter that is made at the first call, and kept.
[[nodiscard]] inline Window measure(const std::string& name = "") {
  // A plain static would hang a child that is forked while another thread makes it, and be
  // destroyed at exit under the threads that still measure.
  static std::atomic<const Meter*> kept{nullptr};
  const Meter* meter = kept;
  if (meter == nullptr) {
    auto made = std::make_unique<const Meter>();
    if (kept.compare_exchange_strong(meter, made.get())) meter = made.release();
  }
  return meter->measure(name);
}

/// Marks its lifetime as a section for `gwatt run`, and touches no GPU.
class Section {
 public:
  explicit Section(const std::string& name)
      : window_(detail::checked(gwatt_window_begin, nullptr, name.c_str()), gwatt_window_free) {}

 private:
  std::unique_ptr<gwatt_window, void (*)(gwatt_window*)> window_;
};

}  // namespace v1
}  // namespace gwatt

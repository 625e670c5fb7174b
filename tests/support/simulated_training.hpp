// A training job and its GPU in simulated time, for the governor's controller. It also keeps the
// truth: what the same steps would have taken at the default.
#pragma once

#include <functional>
#include <random>

#include "features/govern/controller.hpp"

namespace gwatt::test {

/// A step's time, as a multiple of the default's, and the power during it.
struct Response {
  double time = 1, watts = 0;
};

struct Outcome {
  double seconds = 0, joules = 0, default_seconds = 0, default_joules = 0;

  [[nodiscard]] double slowdown() const { return seconds / default_seconds - 1; }
  [[nodiscard]] double saving() const { return 1 - joules / default_joules; }
};

/// Has a GPU's delay in switching, its heat, and its energy counter, which steps every 0.1 s.
class SimulatedGpu {
 public:
  static constexpr double tick = 0.5, slice = 0.025, switching = 0.2;

  explicit SimulatedGpu(unsigned seed) : random(seed), phase_(uniform() * 6.283) {}

  void set(const control::SettingValues& setting) {
    if (setting != next_) switch_at_ = now + switching;
    next_ = setting;
  }

  /// The power rises by 3 % as the GPU warms up, and wanders by 1 %.
  [[nodiscard]] double heat() const {
    return 1 - 0.03 * std::exp(-now / 90) + 0.01 * std::sin(now / 50 + phase_);
  }

  void advance(double watts) {
    now += slice;
    outcome.seconds += slice;
    outcome.joules += watts * slice;
    counters_.at(slices_++ % counters_.size()) = outcome.joules;
    if (now >= switch_at_) setting = next_;
  }

  /// Returns the counter's growth since the last call. The counter is up to 0.1 s old.
  double read_joules() {
    const double counter = counters_.at(random() % counters_.size());
    return counter - std::exchange(read_, counter);
  }

  double uniform() { return (static_cast<double>(random()) + 0.5) / 4294967296.0; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307 * uniform());
  }

  std::mt19937 random;
  double now = 0;
  control::SettingValues setting;
  Outcome outcome;

 private:
  double phase_;
  control::SettingValues next_;
  double switch_at_ = 0, read_ = 0;
  std::array<double, 4> counters_{};
  std::size_t slices_ = 0;
};

struct SimulatedTraining {
  using Curve = std::function<Response(const control::SettingValues&, double time)>;

  Curve curve;
  double step_seconds = 0.1, noise = 0.02, start_up = 10;
  /// The job evaluates for the last `pause` seconds of every `epoch`, bound by the clock.
  double epoch = HUGE_VAL, pause = 0;
  /// After so many steps, one takes `stall` seconds longer.
  double steps_between_stalls = HUGE_VAL, stall = 0;
  SimulatedGpu gpu{1};

  /// Runs for one tick.
  app::JobReading advance() {
    app::JobReading reading;
    for (int slice = 0; slice < std::lround(gpu.tick / gpu.slice); ++slice) {
      const Response usual = curve({}, gpu.now);
      if (gpu.now < start_up) {
        gpu.outcome.default_seconds += gpu.slice;
        gpu.outcome.default_joules += gpu.slice * usual.watts / 3;
        gpu.advance(usual.watts / 3);
        continue;
      }
      Response response = curve(gpu.setting, gpu.now);
      const bool is_paused = std::fmod(gpu.now, epoch) >= epoch - pause;
      if (is_paused && !gpu.setting.empty())
        response.time = usual.time * 1980 / gpu.setting.begin()->second;
      const double done = gpu.slice * usual.time / response.time;
      gpu.outcome.default_seconds += done;
      gpu.outcome.default_joules += done * usual.watts * gpu.heat();
      gpu.advance(response.watts * gpu.heat());
      if (is_paused) continue;
      double steps = 0;
      for (step_left -= done / usual.time; step_left <= 0; ++steps) {
        step_left += step_seconds * std::max(1 + noise * gpu.normal(), 0.1);
        if (std::fmod(++steps_done, steps_between_stalls) == 0) step_left += stall;
      }
      if (steps > 0) reading.work.push_back({gpu.now, steps});
    }
    reading.time = gpu.now;
    reading.joules = gpu.read_joules();
    return reading;
  }

  double step_left = 0, steps_done = 0;
};

/// Runs a simulated job under the controller until the job's clock reaches `until`.
template <class Job>
void govern_until(double until, Job& job, app::Controller& controller) {
  if (job.gpu.now == 0) controller.add({});
  while (job.gpu.now < until) {
    controller.add(job.advance());
    job.gpu.set(controller.wanted());
    controller.note_in_force(controller.wanted(), job.gpu.now + 0.01);
  }
}

}  // namespace gwatt::test

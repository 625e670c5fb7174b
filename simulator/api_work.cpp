// The calls through which a real process works at the pace of a simulated GPU. They stand for
// CUDA's side of a job, so they need no nvmlInit, and the driver's faults do not affect them.

#include <random>
#include <thread>

#include "driver.hpp"

namespace gwatt::nvml {
namespace {

using namespace sim;

// Work looks at the settings this often.
constexpr double slice_seconds = 0.02;
// The GPU has this much work queued, so it goes on while its process is late by no more.
constexpr double queue_seconds = 0.05;

double real_time() { return os::to_seconds(os::Clock::now().time_since_epoch()); }

double noisy(double seconds, double spread) {
  if (spread == 0) return seconds;
  thread_local std::minstd_rand generator{std::random_device()()};
  return seconds * std::lognormal_distribution(-spread * spread / 2, spread)(generator);
}

double speed_now(const Driver& driver, unsigned gpu) {
  const double now = driver.now();
  const History history = driver.history(gpu);
  Load load = history.load_at(driver.config, gpu, now);
  if (load.busy == 0) load = load_at(driver.config, gpu, now, true);
  return speed(driver.config, gpu, history.controls_at(now), load);
}

}  // namespace

extern "C" {

Status gwattSimSpeed(unsigned gpu, double* speed) {
  const Driver* const driver = Driver::instance();
  if (driver == nullptr) return Status::uninitialized;
  if (gpu >= driver->config.machine.gpu_count) return Status::invalid_argument;
  return store_result(speed, speed_now(*driver, gpu));
}

Status gwattSimWork(unsigned gpu, double seconds) {
  Driver* const driver = Driver::instance();
  if (driver == nullptr) return Status::uninitialized;
  const bool is_duration = seconds >= 0 && seconds <= 1e9;
  if (gpu >= driver->config.machine.gpu_count || !is_duration) return Status::invalid_argument;

  // Each step begins where the last one ended, so that late wake-ups do not add up.
  thread_local double worked_until = 0;
  for (double left = noisy(seconds, driver->config.step_noise); left > 0;) {
    if (const double now = real_time(); now > worked_until + queue_seconds) worked_until = now;
    const double speed = speed_now(*driver, gpu);
    const double part = std::min(left, slice_seconds * speed);
    left -= part;
    worked_until += part / speed;
    driver->keep_busy(gpu, worked_until + queue_seconds);
    std::this_thread::sleep_for(std::chrono::duration<double>(worked_until - real_time()));
  }
  return Status::success;
}

}  // extern "C"

}  // namespace gwatt::nvml

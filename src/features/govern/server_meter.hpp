// Measures an inference server's latency and power against the default's at like load, and says
// when the default must be in force.
#pragma once

#include <deque>
#include <map>

#include "features/govern/job_reading.hpp"
#include "features/govern/measured_work.hpp"
#include "lib/control/setting_values.hpp"

namespace gwatt::app {

/// Loads are alike if the numbers of running requests have the same highest bit. The work that this
/// class returns is relative: at the default, a unit takes 1 s and draws 1 W at any load.
class ServerMeter {
 public:
  struct InForce {
    const control::SettingValues& setting;
    double since = 0, settled_at = 0;
    bool follows_default = false;
  };

  /// REQUIRES: the reading has a server.
  std::optional<MeasuredWork> add(const JobReading& reading, double seconds,
                                  const InForce& in_force);

  /// Returns the requests that were being served since the reading before the last.
  [[nodiscard]] double load() const { return load_; }
  [[nodiscard]] double idle_for() const { return now_ - busy_at_; }

  [[nodiscard]] bool has_growing_queue() const;

  /// Returns whether the default has yet to be measured at the present load.
  [[nodiscard]] bool has_unknown_load() const;

  /// Returns whether the setting has proved too slow at the present load.
  [[nodiscard]] bool is_too_slow(const control::SettingValues& setting, double max_slowdown) const;

  /// Returns the default's latency at the highest load of the last minute, if that is known.
  [[nodiscard]] std::optional<double> default_latency() const;

  /// Returns the newest latency, if the last reading brought one.
  [[nodiscard]] std::optional<double> latency() const { return latency_; }

  /// Returns that latency's slowdown, against the default at this load or the next lighter one.
  [[nodiscard]] std::optional<double> slowdown() const;

  /// Returns the requests' seconds that the newest latency is of.
  [[nodiscard]] double timed_work() const { return timed_work_; }

  /// Forgets what is known of the settings, but not of the default.
  void forget_settings() { slowdowns_.clear(); }

 private:
  struct AtDefault {
    double seconds = 0, latency = 0, watts = 0;
    double seen_at = 0;
  };
  struct Slowdowns {
    double count = 0, sum = 0, squares = 0;
  };
  /// The time since the server last reported a latency.
  struct Pending {
    double begin = 0, seconds = 0, joules = 0, request_seconds = 0, tokens = 0;
    double settled_seconds = 0;  ///< The joules are of these.
  };

  void note_queue(double queue);
  std::optional<MeasuredWork> measure(const Pending& time, double latency,
                                      const control::SettingValues& in_force);
  [[nodiscard]] const AtDefault* known(int level) const;

  std::optional<ServerReading> last_;
  std::deque<std::pair<double, double>> queues_;  ///< These are recent times and lengths.
  Pending pending_;
  std::map<int, AtDefault> at_default_;
  std::map<std::pair<control::SettingValues, int>, Slowdowns> slowdowns_;
  std::optional<double> latency_;
  double now_ = 0, busy_at_ = 0, queue_grew_at_ = -HUGE_VAL, load_ = 0;
  double timed_work_ = 0, known_at_ = 0;
  int level_ = 0, timed_level_ = 0;
};

}  // namespace gwatt::app

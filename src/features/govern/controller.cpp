#include "features/govern/controller.hpp"

#include "lib/control/protocol.hpp"
#include "lib/text/quantities.hpp"

namespace gwatt::app {
namespace {

// A clock takes up to half a second to change, the sensors lag, and the host queues steps ahead.
constexpr double settling_seconds = 1;

// A locked clock draws more than an idle GPU's, so an idle server gets the default first.
constexpr double idle_before_default = 2, idle_before_measuring = 3, idle_before_lowering = 5;
// A request waits up to this long at the lowest clock, until it is seen and the clock is back.
constexpr double max_wake_seconds = 1.5;
// If the held setting is too slow for the load for this long, the load has changed for good.
constexpr double lasting_load_seconds = 20;
constexpr double seconds_after_late_token = 5;
// Under --max-latency alone, tokens are slowed down no more than this.
constexpr double max_latency_slowdown = 1;

}  // namespace

void Controller::set_axes(std::vector<SearchAxis> axes) {
  idle_setting_.clear();
  if (bounds_.lowers_idle && !axes.empty() && !axes.front().values.empty() &&
      axes.front().kind == control::SettingKind::gpu_clock) {
    idle_setting_[axes.front().kind] = axes.front().values.back();
  }
  optimizer_.set_axes(std::move(axes));
}

void Controller::note_in_force(const control::SettingValues& setting, double time) {
  if (setting == in_force_) return;
  earlier_ = std::exchange(in_force_, setting);
  in_force_since_ = time;
}

double Controller::settled_at() const { return in_force_since_ + settling_seconds; }

void Controller::begin_anew() {
  optimizer_.begin_phase();
  steps_ = {};
  server_ = {};
  too_slow_since_.reset();
  idle_seconds_ = idle_joules_ = 0;
}

void Controller::add(const JobReading& reading) {
  const double seconds = reading.time - std::exchange(now_, reading.time);
  if (!start_) {
    start_ = now_;
    return;
  }
  if (seconds <= 0) return;
  const control::SettingValues had = now_ > in_force_since_ ? in_force_ : earlier_;
  if (seconds > control::protocol::renewal_seconds) return pass_unseen(seconds, had);
  if (had.empty() && now_ > settled_at() && reading.gpu_clock)
    optimizer_.note_default_clock(*reading.gpu_clock);
  optimizer_.set_server(is_server_ = reading.server.has_value());
  const bool becomes_blocked = !std::exchange(was_blocked_, reading.is_blocked) && was_blocked_;
  if (!is_server_) optimizer_.set_bound(bounds_.max_slowdown.value_or(0));
  if (reading.begins_anew || reading.is_blocked) {
    optimizer_.pass({seconds, reading.joules.value_or(0), is_server_ ? server_.load() : 1}, had);
    optimizer_.note_unmeasured(seconds, had);
    if (reading.begins_anew || becomes_blocked) begin_anew();
    wanted_.clear();
  } else if (reading.server) {
    follow_server(reading, seconds, had);
  } else {
    follow_steps(reading, seconds, had);
  }
}

// When gwatt is stopped, the guard restores the settings after a while.
void Controller::pass_unseen(double seconds, const control::SettingValues& had) {
  constexpr double held = control::protocol::renewal_seconds;
  optimizer_.pass({held, 0, is_server_ ? server_.load() : 1}, had);
  optimizer_.note_unmeasured(held, had);
  optimizer_.pass({seconds - held, 0, is_server_ ? 0.0 : 1.0}, {});
  begin_anew();
  wanted_.clear();
}

void Controller::take_work(const MeasuredWork& work) {
  has_measured_ = true;
  if (in_force_ != optimizer_.setting() || work.begin < settled_at()) return;
  optimizer_.add(work);
}

// What a setting does to anything but steps is not known, so all else runs at the default.
void Controller::follow_steps(const JobReading& reading, double seconds,
                              const control::SettingValues& had) {
  const bool was_stepping = steps_.is_stepping();
  const double still = steps_.still_for(now_);
  optimizer_.pass({seconds, reading.joules.value_or(0), 1}, had);
  for (const MeasuredWork& step : steps_.add(reading, seconds)) take_work(step);
  optimizer_.set_stall(steps_.stall());
  if (was_stepping && !steps_.is_stepping())
    optimizer_.note_pause(std::min(still, now_ - in_force_since_), had);
  else if (!was_stepping)
    optimizer_.note_unmeasured(seconds, had);
  wanted_ = steps_.is_stepping() ? optimizer_.setting() : control::SettingValues();
}

double Controller::server_bound() const {
  const double by_share = bounds_.max_slowdown.value_or(max_latency_slowdown);
  if (!bounds_.max_latency) return by_share;
  const std::optional<double> usual = server_.default_latency();
  return usual ? std::clamp(*bounds_.max_latency / *usual - 1, 0.0, by_share) : 0;
}

// A trial runs to its end even if it is too slow, or its result would never be known.
bool Controller::server_needs_default() {
  if (server_.has_growing_queue() || server_.has_unknown_load() ||
      server_.idle_for() >= idle_before_default)
    return true;
  if (!optimizer_.is_holding()) return false;
  if (bounds_.max_latency && !in_force_.empty() && server_.latency() > bounds_.max_latency)
    late_at_ = now_;
  if (!server_.is_too_slow(optimizer_.setting(), server_bound())) {
    too_slow_since_.reset();
    return now_ < late_at_ + seconds_after_late_token;
  }
  too_slow_since_ = too_slow_since_.value_or(now_);
  if (now_ - *too_slow_since_ >= lasting_load_seconds) {
    optimizer_.begin_phase();
    server_.forget_settings();
    too_slow_since_.reset();
  }
  return true;
}

void Controller::follow_server(const JobReading& reading, double seconds,
                               const control::SettingValues& had) {
  const std::optional<MeasuredWork> work =
      server_.add(reading, seconds, {in_force_, in_force_since_, settled_at(), earlier_.empty()});
  if (server_.load() > 0) (server_.has_growing_queue() ? queue_seconds_ : calm_seconds_) += seconds;
  optimizer_.set_bound(server_bound());
  const Optimizer::Interval interval{seconds, reading.joules.value_or(0), server_.load()};
  if (reading.joules) account_for_idle(interval, had);
  // Without requests, a setting neither costs time nor saves what was measured.
  const bool counts = interval.weight > 0 && !(is_lowered_ && had == idle_setting_);
  optimizer_.pass(interval, counts ? had : control::SettingValues());
  if (const auto slowdown = server_.slowdown(); slowdown && counts)
    optimizer_.note_slow_work(server_.timed_work(), *slowdown, had);
  if (work) take_work(*work);
  const bool needs_default = server_needs_default() || !reading.joules;
  is_lowered_ =
      !idle_setting_.empty() && idle_seconds_ > 0 && server_.idle_for() >= idle_before_lowering;
  wanted_ = is_lowered_     ? idle_setting_
            : needs_default ? control::SettingValues()
                            : optimizer_.setting();
}

void Controller::account_for_idle(const Optimizer::Interval& interval,
                                  const control::SettingValues& had) {
  if (had.empty() && server_.idle_for() >= idle_before_measuring) {
    idle_seconds_ += interval.seconds;
    idle_joules_ += interval.joules;
  }
  if (!is_lowered_ || had != idle_setting_) return;
  if (server_.idle_for() == 0) {
    const double half = std::max(interval.weight, 1.0) * max_wake_seconds / 2;
    return optimizer_.add_savings({half, half, 0, 0});
  }
  // A GPU's idle power goes on falling for a while after work, so the default's is known roughly.
  const double at_default = interval.seconds * idle_joules_ / idle_seconds_;
  optimizer_.add_savings({0, 0, at_default - interval.joules, 0.1 * at_default});
}

void Controller::fill(GovernorReport& report) const {
  Optimizer ended = optimizer_;
  ended.finish();
  ended.log().fill(report, start_.value_or(0));
  const Savings savings = ended.savings();
  const double at_default = ended.work_time() - savings.lost_time;
  const auto share = [&](double time) { return at_default > 0 ? time / at_default : 0; };
  report.is_server = is_server_;
  if (queue_seconds_ > calm_seconds_ / 2) {
    report.notes.push_back("the server's queue was growing for " +
                           text::percent(queue_seconds_ / (queue_seconds_ + calm_seconds_)) +
                           " of its busy time, and the default was in force then");
  }
  report.max_slowdown = bounds_.max_slowdown ? Value(*bounds_.max_slowdown) : Value();
  report.max_latency = bounds_.max_latency ? Value(*bounds_.max_latency) : Value();
  report.slowdown = rounded(share(savings.lost_time), 1e5).number_or(0);
  report.slowdown_error = rounded(share(savings.lost_time_error), 1e5).number_or(0);
  report.saved_energy = rounded(savings.joules, 1e3).number_or(0);
  report.saved_energy_error = rounded(savings.joules_error, 1e3).number_or(0);
}

}  // namespace gwatt::app

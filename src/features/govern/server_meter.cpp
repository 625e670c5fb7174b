#include "features/govern/server_meter.hpp"

#include <utility>

namespace gwatt::app {
namespace {

// The default's figures at a load are known after this long, and are the mean of about this long.
constexpr double min_known_seconds = 1.4, remembered_seconds = 30;
constexpr double seconds_after_queue = 10, recent_load_seconds = 60;
constexpr double max_unknown_seconds = 3;
// A request is measured if at least this share of it ran under the setting.
constexpr double min_share_of_request = 0.6;
// A server's figures are up to this old.
constexpr double poll_seconds = 0.5;

int level_of(double requests) { return std::ilogb(std::max(std::round(requests), 1.0)); }

}  // namespace

// A saturated server's queue goes up and down a little all the time, which is not growth.
void ServerMeter::note_queue(double queue) {
  double lowest = HUGE_VAL, highest = 0;
  for (const auto& [time, length] : queues_) {
    highest = std::max(highest, length);
    if (time >= now_ - seconds_after_queue) lowest = std::min(lowest, length);
  }
  if (!queues_.empty() && queue > queues_.back().second &&
      (queue > 1.25 * lowest || queue > highest))
    queue_grew_at_ = now_;
  queues_.emplace_back(now_, queue);
  while (queues_.front().first < now_ - recent_load_seconds) queues_.pop_front();
}

std::optional<MeasuredWork> ServerMeter::add(const JobReading& reading, double seconds,
                                             const InForce& in_force) {
  const ServerReading now = reading.server.value_or(ServerReading());
  if (!last_) busy_at_ = pending_.begin = reading.time;
  const ServerReading before = std::exchange(last_, now).value_or(now);
  now_ = reading.time;
  const double count = now.latency_count - before.latency_count;
  const double sum = now.latency_sum - before.latency_sum;
  latency_ = count > 0 && sum > 0 ? std::optional(sum / count) : std::nullopt;
  // By Little's law, the requests' seconds in a second are their number.
  const double running = now.running.value_or(latency_ ? std::max(sum / seconds, 1.0) : 0);
  const double ran = before.running.value_or(running);
  load_ = (running + ran) / 2;
  if (running > 0 || latency_) busy_at_ = now_;
  if (running > 0) level_ = level_of(running);
  note_queue(now.queue);
  if (known(level_) != nullptr) known_at_ = now_;
  if (const auto own = at_default_.find(level_); running > 0 && own != at_default_.end())
    own->second.seen_at = now_;

  pending_.tokens += now.tokens - before.tokens;
  if (running > 0 && ran > 0 && reading.joules) {
    if (pending_.seconds == 0) pending_.begin = now_ - seconds;
    pending_.seconds += seconds;
    pending_.request_seconds += load_ * seconds;
    if (now_ - seconds < in_force.settled_at)
      pending_.joules = pending_.settled_seconds = 0;
    else {
      pending_.joules += *reading.joules;
      pending_.settled_seconds += seconds;
    }
  }
  if (!latency_) return std::nullopt;
  Pending time = std::exchange(pending_, {});
  timed_work_ = time.request_seconds;
  timed_level_ = time.seconds > 0 ? level_of(time.request_seconds / time.seconds) : level_;
  const double timed = now.times_tokens_live ? 0 : *latency_ * std::max(time.tokens, 1.0);
  // Requests that run together share their seconds, but one of them may have had all.
  const double begin = std::min(time.begin, now_ - timed) - poll_seconds;
  if (time.joules <= 0) return std::nullopt;
  time.joules *= time.seconds / time.settled_seconds;
  if (begin >= in_force.settled_at) return measure(time, *latency_, in_force.setting);
  // A request that finds the server idle begins at the default, so its effect is scaled up.
  const AtDefault* const usual = known(timed_level_);
  const double share = std::min((now_ - in_force.since) / (now_ - begin - poll_seconds), 1.0);
  if (now.times_tokens_live || !in_force.follows_default || usual == nullptr ||
      share < min_share_of_request)
    return std::nullopt;
  time.begin = in_force.settled_at;
  const double speed = 1 + (usual->latency / *latency_ - 1) / share;
  return speed > 0 ? measure(time, usual->latency / speed, in_force.setting) : std::nullopt;
}

std::optional<MeasuredWork> ServerMeter::measure(const Pending& time, double latency,
                                                 const control::SettingValues& in_force) {
  const int level = timed_level_;
  std::optional<MeasuredWork> work;
  if (const AtDefault* const usual = known(level)) {
    const double ratio = latency / usual->latency;
    work = {time.begin,
            now_,
            time.seconds,
            time.joules / usual->watts,
            time.request_seconds,
            time.request_seconds / ratio,
            1};
    Slowdowns& seen = slowdowns_[{in_force, level}];
    seen = {seen.count + 1, seen.sum + ratio - 1, seen.squares + (ratio - 1) * (ratio - 1)};
  }
  if (in_force.empty()) {
    AtDefault& usual = at_default_[level];
    usual.seconds =
        std::max(std::min(usual.seconds + time.seconds, remembered_seconds), time.seconds);
    const double share = time.seconds / usual.seconds;
    usual = {usual.seconds, std::lerp(usual.latency, latency, share),
             std::lerp(usual.watts, time.joules / time.seconds, share), now_};
  }
  return work;
}

const ServerMeter::AtDefault* ServerMeter::known(int level) const {
  const auto found = at_default_.find(level);
  return found != at_default_.end() && found->second.seconds >= min_known_seconds ? &found->second
                                                                                  : nullptr;
}

bool ServerMeter::has_growing_queue() const { return now_ < queue_grew_at_ + seconds_after_queue; }

// A lighter load is bound less by the clock than a heavier one, so it may be unknown for a moment.
bool ServerMeter::has_unknown_load() const {
  if (now_ > known_at_ + max_unknown_seconds) return true;
  for (auto usual = at_default_.lower_bound(level_); usual != at_default_.end(); ++usual) {
    if (known(usual->first) != nullptr) return false;
  }
  return true;
}

bool ServerMeter::is_too_slow(const control::SettingValues& setting, double max_slowdown) const {
  const auto found = slowdowns_.find({setting, level_});
  if (setting.empty() || found == slowdowns_.end() || found->second.count < 2) return false;
  const auto [count, sum, squares] = found->second;
  const double mean = sum / count;
  const double error = 2 * std::sqrt(std::max(squares / count - mean * mean, 0.0) / (count - 1));
  return mean - error > 1.2 * max_slowdown;
}

std::optional<double> ServerMeter::slowdown() const {
  for (int level = timed_level_; latency_ && level >= 0; --level) {
    if (const AtDefault* const usual = known(level)) return *latency_ / usual->latency - 1;
  }
  return std::nullopt;
}

std::optional<double> ServerMeter::default_latency() const {
  std::optional<double> highest;
  for (const auto& [level, usual] : at_default_) {
    if (known(level) != nullptr && usual.seen_at > busy_at_ - recent_load_seconds)
      highest = std::max(highest.value_or(0), usual.latency);
  }
  return highest;
}

}  // namespace gwatt::app

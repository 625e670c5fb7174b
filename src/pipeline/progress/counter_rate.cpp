#include "pipeline/progress/counter_rate.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr double window_seconds = 30, max_first_step_seconds = 600;
// A server that has had no request under way for this long has stopped.
constexpr double max_idle_seconds = 3;
constexpr double min_change_spacing =
    0.5;  // Bounds the changes that are kept, however fast the ticks.

}  // namespace

bool counts_time(const std::string& name) {
  const std::string lower = text::lower(name);
  const auto ends_in = [&](std::string_view unit) { return lower.ends_with(unit); };
  return text::contains(lower, "seconds") ||
         std::ranges::any_of(std::array{"time", "sec", "secs", "_us", "_ms", "_ns"}, ends_in);
}

double work_in(const std::vector<CounterTotal>& counters) {
  double all = 0;
  for (const CounterTotal& counter : counters) all += counts_time(counter.name) ? 0 : counter.total;
  return all;
}

void CounterRate::add(double time, double total, const RunningEnergy& spent, double workers,
                      std::optional<bool> is_busy) {
  workers_ = workers;
  const bool was_busy = is_busy_ == true;
  if (!unchanged_since_ || total < total_) {
    changes_.clear();
    unchanged_since_ = time;
  } else {
    if (is_busy == true && !was_busy && (changes_.empty() || has_stopped())) {
      changes_ = {{time_, total_, spent_}};
      min_seconds_ = 0;
    }
    if (total > total_) note_change({time, total, spent}, was_busy || is_busy == true);
  }
  if (was_busy || is_busy == true) busy_at_ = time;
  is_busy_ = is_busy;
  spent_ = spent;
  total_ = total;
  time_ = time;
}

void CounterRate::note_change(const Change& change, bool is_of_requests) {
  const double time = change.time;
  if (changes_.empty()) {
    pace_ = {};
    // Long requests that end one shortly after another would look like a high rate.
    min_seconds_ = is_of_requests ? time - unchanged_since_.value_or(time) : 0;
  } else if (!is_of_requests) {
    const Change& last = changes_.back();
    const StepPace::WaitKind wait_kind =
        pace_.add({time - last.time, change.spent.joules - last.spent.joules}, workers_);
    if (wait_kind == StepPace::WaitKind::pause || (busy_at_ && has_stopped())) changes_.clear();
    if (wait_kind == StepPace::WaitKind::uncertain) uncertain_until_ = time;
    if (wait_kind == StepPace::WaitKind::uncertain_was_pause)
      std::erase_if(changes_, [&](const Change& one) { return one.time < uncertain_until_; });
    busy_at_.reset();
  }
  const std::size_t count = changes_.size();
  if (count >= 2 && changes_.back().time - changes_[count - 2].time < min_change_spacing) {
    changes_.pop_back();
  }
  changes_.push_back(change);
  const double window = std::max(window_seconds, min_seconds_);
  while (changes_.size() > 2 && changes_[1].time <= time - window) changes_.pop_front();
  unchanged_since_ = time;
}

bool CounterRate::has_stopped() const {
  if (busy_at_) return time_ - *busy_at_ > max_idle_seconds;
  const double still = time_ - unchanged_since_.value_or(time_);
  if (changes_.size() < 2)
    return still > (is_busy_ ? max_server_wait_seconds : max_first_step_seconds);
  return pace_.is_overdue(still);
}

bool CounterRate::is_pending() const {
  if (changes_.size() < 2) return true;
  const double seconds = changes_.back().time - changes_.front().time;
  return seconds <= 0 || seconds < min_seconds_;
}

Value CounterRate::per_second() const {
  if (has_stopped()) return 0.0;
  if (is_pending()) return Reason::pending;
  return (changes_.back().total - changes_.front().total) /
         (changes_.back().time - changes_.front().time);
}

Value CounterRate::joules_per_unit() const {
  if (has_stopped()) return {};
  if (is_pending()) return Reason::pending;
  const Change& first = changes_.front();
  const Change& last = changes_.back();
  // A job without a process on a GPU is charged nothing, which does not make its work free.
  if (first.spent.unknown_ticks != last.spent.unknown_ticks ||
      last.spent.joules <= first.spent.joules) {
    return {};
  }
  return (last.spent.joules - first.spent.joules) / (last.total - first.total);
}

void JobRates::add(JobCounters reading, double time) {
  name = std::move(reading.name);
  gauges = std::move(reading.gauges);
  root_pid = reading.root_pid;
  uid = reading.uid;
  progress = work_in(reading.counters);
  std::map<CounterId, Candidate> before = std::exchange(candidates_, {});
  std::map<CounterId, double> moving_seconds;
  for (const CounterTotal& counter : reading.counters) {
    const CounterId id{counter.name, counter.source};
    candidates_.insert(before.extract(id));
    Candidate& own = candidates_[id];
    if (counter.total != own.rate.total())
      own.moving_seconds += time - std::exchange(own.changed_at, time).value_or(time);
    own.rate.add(time, counter.total, spent, counter.workers, counter.is_busy);
    moving_seconds[id] = own.moving_seconds;
  }
  counters.clear();
  sources.clear();
  for (const auto& [id, shown] : shown_names(moving_seconds)) {
    counters[shown] = candidates_.at(id).rate;
    sources[shown] = id.source;
  }
}

const std::pair<const std::string, CounterRate>* JobRates::main_counter() const {
  const auto best = std::ranges::max_element(counters, {}, [&](const auto& entry) {
    const auto& [shown, counter] = entry;
    const bool is_own = sources.at(shown).empty();
    return std::tuple(!counts_time(shown), counter.per_second().number() > 0.0, is_own,
                      is_own ? 0 : -order_of_found_counter(shown), counter.total());
  });
  return best != counters.end() ? &*best : nullptr;
}

}  // namespace gwatt::app

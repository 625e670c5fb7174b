#include "pipeline/progress/counter_rate.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr double window_seconds = 30, max_first_step_seconds = 600;
constexpr double min_change_spacing =
    0.5;  // Bounds the changes that are kept, however fast the ticks.

}  // namespace

bool counts_time(const std::string& name) {
  const std::string lower = text::lower(name);
  const auto ends_in = [&](std::string_view unit) { return lower.ends_with(unit); };
  return text::contains(lower, "seconds") ||
         std::ranges::any_of(std::array{"time", "sec", "secs", "_us", "_ms", "_ns"}, ends_in);
}

void CounterRate::add(double time, double total, const RunningEnergy& spent, double workers) {
  workers_ = workers;
  if (!unchanged_since_ || total < total_) {
    changes_.clear();
    unchanged_since_ = time;
  } else if (total > total_) {
    if (changes_.empty()) {
      pace_ = {};
    } else {
      const Change& last = changes_.back();
      const StepPace::WaitKind wait_kind =
          pace_.add({time - last.time, spent.joules - last.spent.joules}, workers);
      if (wait_kind == StepPace::WaitKind::pause) changes_.clear();
      if (wait_kind == StepPace::WaitKind::uncertain) uncertain_until_ = time;
      if (wait_kind == StepPace::WaitKind::uncertain_was_pause)
        std::erase_if(changes_, [&](const Change& one) { return one.time < uncertain_until_; });
    }
    const std::size_t count = changes_.size();
    if (count >= 2 && changes_.back().time - changes_[count - 2].time < min_change_spacing) {
      changes_.pop_back();
    }
    changes_.push_back({time, total, spent});
    while (changes_.size() > 2 && changes_[1].time <= time - window_seconds) changes_.pop_front();
    unchanged_since_ = time;
  }
  total_ = total;
  time_ = time;
}

bool CounterRate::has_stopped() const {
  const double still = time_ - unchanged_since_.value_or(time_);
  if (changes_.size() < 2) return still > max_first_step_seconds;
  return pace_.is_overdue(still);
}

Value CounterRate::per_second() const {
  if (has_stopped()) return 0.0;
  if (changes_.size() < 2 || changes_.back().time <= changes_.front().time) return Reason::pending;
  return (changes_.back().total - changes_.front().total) /
         (changes_.back().time - changes_.front().time);
}

Value CounterRate::joules_per_unit() const {
  if (has_stopped()) return {};
  if (changes_.size() < 2) return Reason::pending;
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
  std::map<std::string, CounterRate> before = std::exchange(counters, {});
  for (const CounterTotal& counter : reading.counters) {
    counters.insert(before.extract(counter.name));
    counters[counter.name].add(time, counter.total, spent, counter.workers);
  }
}

const std::pair<const std::string, CounterRate>* JobRates::main_counter() const {
  const auto best = std::ranges::max_element(counters, {}, [](const auto& entry) {
    return std::tuple(!counts_time(entry.first), entry.second.per_second().number() > 0.0,
                      entry.second.total());
  });
  return best != counters.end() ? &*best : nullptr;
}

}  // namespace gwatt::app

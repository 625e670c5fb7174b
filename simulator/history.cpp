#include "history.hpp"

#include <algorithm>

namespace gwatt::sim {
namespace {

bool has_real_work(const History& history, double time) {
  return std::ranges::any_of(history.work, [&](const History::WorkSpan& span) {
    return span.from <= time && time < span.until;
  });
}

// Returns the first time after `from` at which an entry begins or ends, or else `to`.
double next_edge(const History& history, double from, double to) {
  const auto consider = [&](double edge) { to = edge > from ? std::min(to, edge) : to; };
  for (const History::Change& change : history.changes) consider(change.time);
  for (const History::WorkSpan& span : history.work) {
    consider(span.from);
    consider(span.until);
  }
  return to;
}

void sum_until(History& history, const Config& config, unsigned gpu, double now) {
  history.sums = history.since_boot(config, gpu, now);
  history.summed_until = now;
}

template <class Entries>
void push_front(Entries& entries, const typename Entries::value_type& entry) {
  std::shift_right(entries.begin(), entries.end(), 1);
  entries.front() = entry;
}

}  // namespace

const Controls& History::controls_at(double time) const {
  return std::find_if(changes.begin(), changes.end() - 1,
                      [&](const Change& change) { return change.time <= time; })
      ->controls;
}

Load History::load_at(const Config& config, unsigned gpu, double time) const {
  return sim::load_at(config, gpu, time, has_real_work(*this, time));
}

Totals History::between(const Config& config, unsigned gpu, double from, double to) const {
  const double sign = from <= to ? 1 : -1;
  if (sign < 0) std::swap(from, to);
  Totals totals;
  while (from < to) {
    const double end = next_edge(*this, from, to);
    totals.add(integrate(config, gpu, {controls_at(from), has_real_work(*this, from)}, from, end),
               sign);
    from = end;
  }
  return totals;
}

Totals History::since_boot(const Config& config, unsigned gpu, double to) const {
  Totals totals = between(config, gpu, summed_until, to);
  totals.add(sums, 1);
  return totals;
}

void History::add_change(const Config& config, unsigned gpu, double now, const Controls& controls) {
  sum_until(*this, config, gpu, now);
  push_front(changes, {config.frozen_at ? now : now + config.switch_delay, controls});
}

void History::add_work(const Config& config, unsigned gpu, double now, double until) {
  if (work.front().until >= now) {
    work.front().until = std::max(work.front().until, until);
    return;
  }
  sum_until(*this, config, gpu, now);
  push_front(work, {now, until});
}

}  // namespace gwatt::sim

// Readings that the unit tests make up.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <string>
#include <variant>
#include <vector>

#include "pipeline/normalizer.hpp"

namespace gwatt::app::made_up {

/// The Unix time of second 0.
inline constexpr double epoch = 1'700'000'000;

using Ticks = std::vector<Tick>;
using Numbers = std::vector<double>;
using Words = std::vector<std::string>;

template <class Field>
struct Entry {
  Entry(Field field, double number) : field(field), value(number) {}
  Entry(Field field, std::string words) : field(field), value(std::move(words)) {}
  Entry(Field field, Reason reason) : field(field), value(reason) {}

  Field field;
  Value value;
};

template <class Field>
using Entries = std::initializer_list<Entry<Field>>;

/// An absent value becomes NaN, which equals nothing and is near nothing.
inline double number(const Value& value) { return value.number_or(NAN); }

inline Process process(unsigned pid, const std::string& user, Entries<ProcessField> entries = {}) {
  Process made;
  made[ProcessField::pid] = pid;
  made[ProcessField::user] = unless_empty(user);
  made[ProcessField::type] = std::string("compute");
  for (const auto& [field, value] : entries) made[field] = value;
  return made;
}

inline Gpu with(Gpu made, Entries<GpuField> entries) {
  for (const auto& [field, value] : entries) made[field] = value;
  return made;
}

inline Gpu hosting(Gpu made, std::vector<Process> processes) {
  made.processes = {std::move(processes), std::nullopt};
  return made;
}

/// A GPU that does not list its processes.
inline Gpu gpu(Entries<GpuField> entries = {}) { return with(Gpu(), entries); }

inline Gpu gpu_that_is(GpuState state) {
  Gpu made;
  made.set_state(state);
  return made;
}

/// The GPUs are numbered by their positions.
inline Tick tick(double second, std::vector<Gpu> gpus = {}) {
  Tick made{.snapshot = {}};
  made.snapshot.time = epoch + second;
  double index = 0;
  for (Gpu& one : gpus) one[GpuField::gpu] = index++;
  made.snapshot.gpus = std::move(gpus);
  return made;
}

/// One tick a second from 0 to `last`. `gpus_at` takes the second, and returns one GPU or several.
template <class Function>
Ticks ticks(int last, const Function& gpus_at) {
  Ticks made;
  for (int second = 0; second <= last; ++second) made.push_back(tick(second, {gpus_at(second)}));
  return made;
}

inline Ticks steady(int last, const std::vector<Gpu>& gpus) {
  return ticks(last, [&](int) { return gpus; });
}

inline Ticks joined(Ticks first, const Ticks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Leaves out the ticks between two positions, which both stay.
inline Ticks with_gap(Ticks all, int before, int after) {
  all.erase(all.begin() + before + 1, all.begin() + after);
  return all;
}

inline Ticks later_by(double seconds, Ticks all) {
  for (Tick& one : all) one.snapshot.time = number(one.snapshot.time) + seconds;
  return all;
}

/// As if a command with PID 10 had run from the first tick to the last. `fill` completes each
/// tick's Progress, given the seconds since the start.
inline Ticks as_run(Ticks all, const std::function<void(Progress&, double)>& fill = {}) {
  const double begin = number(all.front().snapshot.time);
  all.front().run_events.emplace_back(CommandStart{begin, "python train.py"});
  for (Tick& one : all) {
    Progress progress;
    progress.time = number(one.snapshot.time);
    progress.job.own = {10};
    if (fill) fill(progress, progress.time - begin);
    one.run_events.emplace_back(std::move(progress));
  }
  all.back().run_events.emplace_back(CommandExit{number(all.back().snapshot.time), 0.0, {}});
  return all;
}

/// Puts an event where a recording has it: before the first snapshot that is not earlier.
inline void add_event(Ticks& all, const RunEvent& event) {
  const auto time_of = [](const RunEvent& any) {
    return std::visit([](const auto& content) { return content.time; }, any);
  };
  for (Tick& one : all) {
    if (number(one.snapshot.time) < time_of(event)) continue;
    one.run_events.insert(std::ranges::lower_bound(one.run_events, time_of(event), {}, time_of),
                          event);
    return;
  }
}

/// Hands the ticks to the sink as a file's would be.
inline void play(const Ticks& all, Sink& sink, Normalizer::Options options = {}) {
  Normalizer normalizer(options, sink);
  for (const Tick& one : all) normalizer.add(one);
  normalizer.finish();
}

}  // namespace gwatt::app::made_up

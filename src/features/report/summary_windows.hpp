// Measures the energy of a summary's windows: the whole, each run and each section.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "features/report/summary.hpp"
#include "features/report/timeline.hpp"
#include "lib/energy/sensor_history.hpp"
#include "pipeline/run_events.hpp"

namespace gwatt::app {

/// A window's edges wait until the SensorHistory has the readings that follow them. Until then they
/// may come in any order.
class SummaryWindows {
 public:
  static constexpr std::size_t max_runs = 10'000;
  static constexpr std::size_t max_sections = 1000;

  /// Sections go to the timeline as they end.
  SummaryWindows(energy::SensorHistory& sensors, Timeline& timeline)
      : sensors_(&sensors), timeline_(&timeline) {}

  /// `is_launch` says that a command starts at just that time.
  void open_period(double time, bool is_run, bool is_launch) {
    defer(time, PeriodEdge{true, is_run, {}, is_launch});
  }
  void close_period(double time, const Value& status) {
    defer(time, PeriodEdge{false, false, status});
  }
  /// Withdraws a period that was opened ahead of its time.
  void cancel_period(double begin);
  void end_everything_at(double time) { close_period(end_ = time, {}); }
  void add(const SectionEdge& edge) { defer(edge.time, edge); }

  /// Takes a reading of a Jetson's mode. The first also stands for the time before it.
  void note_power_mode(double time, const Value& mode);

  /// Ends the sections of a run that was cut off, so that they do not go on in the next.
  void end_sections(double time);

  /// Adds to a counter's figure in each section that is open at that time.
  void count_in_sections(double time, const std::string& counter, SectionCount count);

  /// Adds to `at_begin` and `at_end` in the sections that have an edge between those times.
  void count_at_edges(double since, double time, const std::string& counter, double amount);

  /// Removes from the job's part of what the accumulator has gained since the last call those GPUs
  /// that the job did not use in that finished period. A restarted job may be on other GPUs.
  void exclude_others_gpus(energy::WindowAccumulator& accumulator, std::size_t period) const;

  /// Applies an edge, or calls a function, once the edges before that time are settled. Such a
  /// function may use the four below.
  void defer(double time, auto edge_or_action) {
    pending_.emplace(time, std::move(edge_or_action));
  }
  /// Returns nothing between periods.
  [[nodiscard]] const std::optional<energy::WindowEdge>& period_begin() const {
    return whole_run_.begin;
  }
  [[nodiscard]] bool began_with_launch() const { return began_with_launch_; }
  [[nodiscard]] std::size_t period_count() const { return period_count_; }
  [[nodiscard]] std::shared_ptr<const energy::WindowEdge> edge_at(double time);

  void settle_before(double time);

  /// Ends the open windows at `time`, and fills in the summary's measurements.
  void finish(double time, Summary& summary);

 private:
  /// A section is open while any of its windows is, so that ranks and threads count once.
  struct SectionState {
    std::size_t order = 0;
    double depth = 0;
    double count = 0;
    std::optional<energy::WindowEdge> begin;
    energy::WindowAccumulator accumulator;
    std::map<std::string, SectionCount> counts;
    Value power_mode;
  };

  struct PeriodEdge {
    bool begins = false;
    bool is_run = false;
    Value exit_status;
    bool is_launch = false;
  };

  void apply(double time, const PeriodEdge& edge);
  void apply(double time, const SectionEdge& edge);
  static void apply(double /*time*/, const std::function<void()>& action) { action(); }
  void close(const std::string& name, SectionState& section, const energy::WindowEdge& end);

  energy::SensorHistory* sensors_;
  Timeline* timeline_;
  std::multimap<double, std::variant<PeriodEdge, SectionEdge, std::function<void()>>> pending_;
  std::shared_ptr<const energy::WindowEdge> latest_edge_;
  std::size_t period_count_ = 0;
  std::optional<double> origin_;
  double end_ = HUGE_VAL;
  SectionState whole_run_;
  std::size_t names_seen_ = 0;
  bool is_in_run_ = false, began_with_launch_ = false;
  std::vector<RunSummary> runs_;
  std::map<std::string, SectionState> sections_;
  std::map<std::size_t, std::vector<int>> gpus_of_others_;  ///< The keys are the periods' numbers.
  Value power_mode_, newest_power_mode_;  ///< The first is as of the edges that are settled.
  bool dropped_sections_ = false;
};

}  // namespace gwatt::app

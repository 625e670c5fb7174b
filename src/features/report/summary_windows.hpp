// The windows of a summary, measured by the ledger in the order of their edges.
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

/// The energy of the whole, of each run and of each section. Edges wait until the ledger has seen
/// what follows them, and may come in any order until then.
class SummaryWindows {
 public:
  static constexpr std::size_t most_runs = 10'000;
  static constexpr std::size_t most_sections = 1000;

  /// Sections go to the timeline as they end.
  SummaryWindows(energy::SensorHistory& ledger, Timeline& timeline)
      : ledger_(&ledger), timeline_(&timeline) {}

  void open_period(double time, bool is_run);
  void close_period(double time, Value exit_status);
  /// For one that was opened ahead of its time.
  void cancel_period(double begin);
  void end_everything_at(double time) { close_period(end_ = time, {}); }
  void add(const SectionEdge& edge);

  /// For a run that was cut off: its sections do not go on in the next.
  void end_sections(double time);

  /// Adds to a counter's figure in each section that is open at that time.
  void count_in_sections(double time, const std::string& counter, SectionCount count);

  /// The same for `at_begin` and `at_end`, in the sections that have an edge between those times.
  void count_at_edges(double since, double time, const std::string& counter, double amount);

  /// Takes the GPUs that the job was not on in that period, which is over, out of the job's part of
  /// what the account has gained since the last call. A restart may be on other GPUs.
  void settle_period(energy::WindowAccumulator& account, std::size_t period) const;

  /// Calls `action` once the edges before that time are settled. It may use the three below.
  void defer(double time, std::function<void()> action);
  /// Absent between periods.
  [[nodiscard]] const std::optional<energy::WindowEdge>& period_begin() const {
    return whole_.begin;
  }
  [[nodiscard]] std::size_t period_count() const { return period_count_; }
  [[nodiscard]] std::shared_ptr<const energy::WindowEdge> edge_at(double time);

  void settle_before(double time);

  /// What is still open ends at `time`. Fills in the measurements.
  void finish(double time, Summary& summary);

 private:
  /// It is open while any of its windows is, so that ranks and threads count once.
  struct Track {
    std::size_t order = 0;
    double depth = 0;
    double count = 0;
    std::optional<energy::WindowEdge> begin;
    energy::WindowAccumulator account;
    std::map<std::string, SectionCount> counts;
  };

  struct PeriodEdge {
    bool begins = false;
    bool is_run = false;
    Value exit_status;
  };

  void apply(double time, const PeriodEdge& edge);
  void apply(double time, const SectionEdge& edge);
  static void apply(double /*time*/, const std::function<void()>& action) { action(); }
  void close(const std::string& name, Track& section, const energy::WindowEdge& end);

  energy::SensorHistory* ledger_;
  Timeline* timeline_;
  std::multimap<double, std::variant<PeriodEdge, SectionEdge, std::function<void()>>> waiting_;
  std::shared_ptr<const energy::WindowEdge> latest_edge_;
  std::size_t period_count_ = 0;
  std::optional<double> origin_;
  double end_ = HUGE_VAL;
  Track whole_;
  std::size_t names_seen_ = 0;
  bool is_in_run_ = false;
  std::vector<RunSummary> runs_;
  std::map<std::string, Track> sections_;
  std::map<std::size_t, std::vector<int>> gpus_of_others_;  ///< By period.
  bool dropped_sections_ = false;
};

}  // namespace gwatt::app

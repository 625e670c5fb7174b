#pragma once

#include <deque>
#include <map>
#include <string>

#include "analysis/summary.hpp"
#include "energy/ledger.hpp"

namespace gwatt::analysis {

/// The energy of the whole, of each run and of each section. Edges wait until the ledger has seen
/// what follows them, and may come in any order until then.
class Accounts {
 public:
  static constexpr std::size_t most_runs = 10'000;
  static constexpr std::size_t most_sections = 1000;

  /// Sections go to the timeline as they end.
  Accounts(energy::Ledger& ledger, Timeline& timeline) : ledger_(&ledger), timeline_(&timeline) {}

  void open_period(double time, bool is_run);
  void close_period(double time, Value exit_status);
  /// For one that was opened ahead of its time.
  void cancel_period(double begin);
  void end_everything_at(double time) { close_period(end_ = time, {}); }
  void add(const SectionEdge& edge);

  void settle_before(double time);

  /// What is still open ends at `time`. Fills in the measurements.
  void finish(double time, Summary& summary);

 private:
  /// It is open while any of its windows is, so that ranks and threads count once.
  struct Track {
    std::size_t order = 0;
    double depth = 0;
    double count = 0;
    std::optional<energy::Edge> begin;
    energy::Account account;
  };

  struct PeriodEdge {
    bool begins = false;
    bool is_run = false;
    Value exit_status;
  };

  void apply(double time, const PeriodEdge& edge);
  void apply(double time, const SectionEdge& edge);
  void close(const std::string& name, Track& section, const energy::Edge& end);

  energy::Ledger* ledger_;
  Timeline* timeline_;
  std::multimap<double, std::variant<PeriodEdge, SectionEdge>> waiting_;
  std::optional<double> origin_;
  double end_ = HUGE_VAL;
  Track whole_;
  std::size_t names_seen_ = 0;
  bool is_in_run_ = false;
  std::vector<RunSummary> runs_;
  std::map<std::string, Track> sections_;
  bool dropped_sections_ = false;
};

}  // namespace gwatt::analysis

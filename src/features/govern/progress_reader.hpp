// Chooses the one counter or server by which the governor judges a job's progress.
#pragma once

#include <set>

#include "features/govern/job_reading.hpp"
#include "pipeline/progress/counter_names.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// A trainer's counters come first, then a server, the program's own counters, and progress bars.
class ProgressReader {
 public:
  /// With a name, only a counter of that name is followed.
  explicit ProgressReader(std::optional<std::string> name) : name_(std::move(name)) {}

  /// Fills in the reading's work, its server, and whether it begins anew or is between steps. A
  /// server that does not answer blocks it.
  void add(const Tick& tick, JobReading& reading);

  /// Returns a text such as `steps (pytorch)`, or nothing while there is no sign of progress.
  [[nodiscard]] std::optional<std::string> title() const;
  [[nodiscard]] bool is_server() const { return is_server_; }

  /// Returns the names of the counters that have moved.
  [[nodiscard]] std::set<std::string> names() const;

 private:
  struct Movement {
    double changes = 0, last = 0;
  };

  [[nodiscard]] std::optional<int> rank_of(const CounterId& counter) const;
  [[nodiscard]] bool choose(double time);
  void take_edge(const SectionEdge& edge, JobReading& reading);
  void take_counts(const CounterDeltas& counts, JobReading& reading);
  void read_server(const Progress& progress, JobReading& reading);

  std::optional<std::string> name_;
  std::map<CounterId, Movement> movements_;
  std::optional<CounterId> chosen_;
  std::set<std::string> open_sections_;
  std::string latency_name_;
  bool is_server_ = false;
};

}  // namespace gwatt::app

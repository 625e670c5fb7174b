#pragma once

#include <map>
#include <string>

#include "analysis/gpu_history.hpp"

namespace gwatt::analysis {

/// The command's use of the host and its own counts, within the periods.
class CommandHistory {
 public:
  static constexpr std::size_t most_counters = 100;

  /// Counters' rates go to the timeline, whose time 0 is `origin`.
  void add(const Progress& progress, const Periods& periods, Timeline& timeline, double origin);

  void fill(Summary& summary) const;

 private:
  /// A total that only grows, and how much of its growth fell within the periods.
  struct Growth {
    double total = 0;
    double counted = 0;

    double add(double new_total, double share);
  };

  struct Stretch {
    double middle = 0;
    double seconds = 0;
    double share = 0;  ///< That lies within the periods.
  };

  static Stretch stretch_to(double time, std::optional<double>& last, const Periods& periods);

  std::optional<double> last_time_, last_count_time_;
  std::optional<Growth> cpu_time_;
  Peak ram_;
  std::map<std::string, Growth> counters_;
  bool dropped_counters_ = false;
};

}  // namespace gwatt::analysis

// `gwatt tune`: runs a command at each setting of a sweep, and delivers the result.
#pragma once

#include "features/tune/sweep.hpp"
#include "pipeline/origins/origin.hpp"
#include "pipeline/progress/counter_source.hpp"

namespace gwatt::app {

struct TunePlan {
  std::vector<std::string> command;
  SweptValues values;
  /// `auto` tries this many values. Without it and any `values`, a search adds to the sweep.
  std::optional<std::size_t> steps;
  std::size_t rounds, warm_ups;
  double max_slowdown;  ///< The slowdown is a share of 1.
  std::optional<std::string> summary, html, part;
  bool json, force, overrides;
  ProgressOptions progress;
};

/// Returns the exit status. Throws Error.
int tune(const SourceOptions& source, const TunePlan& plan);

}  // namespace gwatt::app

// One series of a process's own metric. It is never freed, so no handle can dangle.
#pragma once

#include <atomic>
#include <string>

#include "gwatt/gwatt.h"
#include "lib/metrics/definition.hpp"
#include "lib/metrics/pages.hpp"

namespace gwatt::metrics {

struct Metric;

/// Counts the forks behind a process. What a parent has shared, its child has yet to.
using Generation = std::uint32_t;

struct Series : gwatt_cell {
  Kind kind = Kind::counter;
  bool is_overflow = false;
  bool is_twin = false;  ///< Its labels read like an earlier series', in whose line it is counted.
  Series* next_twin = nullptr;
  std::string labels;  ///< As in the text.
  std::string values;  ///< The label values, packed.
  Metric* metric = nullptr;

  std::atomic<Generation> shared_in = 0;
  std::atomic<Word*> shared_gauge = nullptr;  ///< Valid only in that generation, and may be null.
  std::atomic<Word> gauge = 0;
  std::atomic<bool> reads_as_new = false;  ///< A gauge that was restarted, and not set since.
  std::string text;                        ///< A string gauge's value.
};

}  // namespace gwatt::metrics

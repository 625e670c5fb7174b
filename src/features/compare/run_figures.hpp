// The figures of one run that `gwatt compare` needs, read from its summary or its recording.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "pipeline/formats/io/json_line.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct Figure {
  Value value;
  Value error = {};        ///< This is absent if nothing is known of it.
  double calibration = 0;  ///< This part of the error is the same in every run on the same sensors.
};

/// Of a summary with several runs, every figure is the mean for one.
struct RunFigures {
  struct Section {
    std::string name;
    Figure duration, energy;
  };
  struct Counter {
    std::string name;
    double total = 0;
    Figure rate, energy_per_unit;
    bool is_timed = false;  ///< If this is false, the two figures are of the whole run.
  };

  std::string file;
  Value command, hostname, power_mode, attribution;
  std::string failure;  ///< Says how the command failed, if it did.
  std::string
      energy_scope;  ///< This is `gpu`, or the host's widest part on a machine without GPUs.
  std::multiset<std::string> gpu_models;
  std::set<std::string> sensors;  ///< This is empty if they cannot be identified.
  bool is_simulated = false;
  bool is_unfinished = false;  ///< The command was still running where the file ends.
  double runs = 1;
  Figure duration, energy, peak_mem_used, peak_ram_used;
  std::vector<Section> sections;
  std::vector<Counter> counters;

  /// Reads `source.from`. Throws Error.
  static RunFigures read(const SourceOptions& source);
  static RunFigures from_summary(const JsonNode& summary);
};

}  // namespace gwatt::app

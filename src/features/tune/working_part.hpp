// The part of a command that a sweep judges, without its start and its loading.
#pragma once

#include <cstdint>
#include <string>

#include "features/report/summary.hpp"

namespace gwatt::app {

struct WorkingPart {
  enum class Kind : std::uint8_t { run, counter, section };

  struct Cost {
    Value duration;
    energy::EnergyTotal energy;  ///< This is the energy of the widest scope that can be read.
  };

  Kind kind = Kind::run;
  std::string name = {};
  double units = 0;  ///< This is a counter's total in the run that it was found in.

  /// Returns the counter, or else the section, in which the GPU worked hardest and longest. Without
  /// either, it returns the whole run.
  static WorkingPart find(const Summary& summary);

  /// Returns the counter or the section of that name, or the whole run for `run`. Throws Error.
  static WorkingPart named(const std::string& name, const Summary& summary);

  /// The cost is absent if the run lacks the part. A counter's cost is scaled to `units`, so that
  /// runs of a fixed length can be compared.
  [[nodiscard]] Cost cost_in(const Summary& summary) const;

  /// Returns a text such as `the section train`.
  [[nodiscard]] std::string in_words() const;
};

}  // namespace gwatt::app

// The part of a command that a sweep judges, without its start and its loading.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "features/report/summary.hpp"
#include "render/cells.hpp"

namespace gwatt::app {

struct WorkingPart {
  enum class Kind : std::uint8_t { run, counter, section };

  struct Cost {
    Value duration;
    energy::EnergyTotal energy;  ///< The widest that can be read.
  };

  Kind kind = Kind::run;
  std::string name = {};
  double units = 0;  ///< A counter's, in the run that it was found in.

  /// The counter, or else the section, in which the GPU worked hardest and longest. Failing both,
  /// the whole run.
  static WorkingPart find(const Summary& summary);

  /// The counter or the section of that name, or the whole for `run`. Throws Error.
  static WorkingPart named(const std::string& name, const Summary& summary);

  /// Absent in a run that lacks the part. A counter's is for `units`, so that runs that count for a
  /// fixed time can be compared.
  [[nodiscard]] Cost cost_in(const Summary& summary) const;

  /// Such as `the section train`.
  [[nodiscard]] std::string in_words() const;
};

}  // namespace gwatt::app

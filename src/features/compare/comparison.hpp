// Compares two runs figure by figure, and judges whether the second is worse.
#pragma once

#include "features/compare/run_figures.hpp"

namespace gwatt::app {

struct ComparedFigure {
  enum class Kind : std::uint8_t {
    duration,
    energy,
    energy_per_unit,
    rate,
    peak_mem_used,
    peak_ram_used
  };

  Kind kind = Kind::duration;
  std::string section, counter;  ///< Both are empty for a figure of the whole run.
  Value a, b;
  /// These are shares of A's value.
  Value change = {}, change_error = {};
  bool is_regression = false;

  /// Returns nothing if no error is known.
  [[nodiscard]] std::optional<bool> is_within_error() const;
};

struct Comparison {
  RunFigures a, b;
  bool has_same_sensors = false;
  std::vector<ComparedFigure> figures = {};
  std::vector<std::string> notes = {};
  std::optional<double> fail_above = {};   ///< This is a share of 1.
  std::vector<std::string> failures = {};  ///< Each says why B does not pass that gate.
};

Comparison compare_runs(RunFigures a, RunFigures b, std::optional<double> fail_above);

/// Returns a title such as `tokens: energy each`.
std::string title_of(const ComparedFigure& figure);

}  // namespace gwatt::app

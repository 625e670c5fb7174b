#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gwatt/gwatt.h"

namespace gwatt::metrics {

/// The numbers are part of the shared files' format and of the C interface.
enum class Kind : std::uint8_t { counter, int_gauge, bool_gauge, gauge, string_gauge, sampler };

/// Whether the values of a job's workers add up, and outlast them.
constexpr bool adds_up(Kind kind) { return kind == Kind::counter || kind == Kind::sampler; }

inline constexpr std::size_t default_max_series = 10'000;
inline constexpr std::size_t largest_max_series = 1'000'000;
inline constexpr std::size_t most_edges = GWATT_MOST_EDGES;
inline constexpr std::size_t longest_name = 1024;
inline constexpr std::size_t longest_description = 4096;
/// For all label names of a metric, and again for all label values of a series, with 4 bytes each.
inline constexpr std::size_t most_label_bytes = 16384;

/// What a program says of a metric, in its own spelling.
struct Definition {
  Kind kind = Kind::counter;
  std::string name;
  std::string description;
  std::vector<std::string> labels;
  std::vector<double> edges;  ///< A sampler's: finite and rising, without the last bucket's end.
  std::size_t max_series = default_max_series;

  /// Throws Error unless it is within the limits above.
  void check() const;

  /// Such as `the counter "/train/steps" with labels (phase)`.
  [[nodiscard]] std::string describe() const;
};

/// Whether two metrics of one name may share their values.
bool same_shape(const Definition& first, const Definition& second);

/// A definition's spelling in Prometheus text.
struct ExportedNames {
  explicit ExportedNames(const Definition& definition);

  std::string metric;
  std::string_view type;
  std::vector<std::string> labels;
};

/// Every name that a family of this name and type puts into the text.
std::vector<std::string> names_taken(const std::string& metric, std::string_view type);

}  // namespace gwatt::metrics

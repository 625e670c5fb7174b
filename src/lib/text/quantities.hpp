// Formats quantities such as energy, time and memory for people to read.
#pragma once

#include <iterator>
#include <set>
#include <string>
#include <vector>

namespace gwatt::text {

/// Formats a number to about three significant digits, never with an exponent.
std::string three_digits(double number);

/// Formats a number with the SI prefix that suits `reference`, as in `12.3 kJ`. An error is
/// formatted with its value as the reference.
std::string with_si_prefix(double number, std::string_view unit, double reference);
inline std::string with_si_prefix(double number, std::string_view unit) {
  return with_si_prefix(number, unit, number);
}

/// Formats a duration as in `340 ms`, `12.3 s`, `5 min 07 s` or `3 h 20 min`.
std::string duration(double seconds);

/// Formats a duration for a narrow column, rounded down: `45s`, `5m07s`, `3h20m` or `12d04h`.
std::string brief_duration(double seconds);

std::string memory(double mebibytes);

/// Formats a count with its noun, as in `1 GPU` or `3 GPUs`.
std::string counted(std::size_t count, std::string_view thing);

/// Formats numbers as in `0-3,6`, keeping their order.
template <class Numbers>
std::string number_ranges(const Numbers& numbers, std::string_view separator = ",") {
  std::string list;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (std::next(last) != numbers.end() && *std::next(last) == *last + 1) ++last;
    list.append(list.empty() ? "" : separator).append(std::to_string(*first));
    if (last != first) list.append("-").append(std::to_string(*last));
    first = std::next(last);
  }
  return list;
}

/// Formats a list as in `a, b and c`. Beyond `max` items it ends as in `a, b and 3 more`.
std::string listed(std::vector<std::string> items, std::size_t max);

/// Formats GPU indices as in `GPU 3` or `GPUs 0-2, 5`.
std::string gpu_ranges(const std::vector<int>& gpus);

/// Counts equal names, as in `2 x A100 and 1 x T4`.
std::string counted_models(const std::multiset<std::string>& names);

/// Formats a share from 0 to 1. Only 0 gives `0%`, and only 1 gives `100%`.
std::string percent(double share);

}  // namespace gwatt::text

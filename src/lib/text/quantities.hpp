// Amounts as people read them.
#pragma once

#include <iterator>
#include <string>

namespace gwatt::text {

/// To about three significant digits, and never with an exponent.
std::string three_digits(double number);

/// With the SI prefix that suits `like`, as in `12.3 kJ`. An error takes its value's prefix.
std::string with_prefix(double number, std::string_view unit, double like);
inline std::string with_prefix(double number, std::string_view unit) {
  return with_prefix(number, unit, number);
}

/// Such as `340 ms`, `12.3 s`, `5 min 07 s` or `3 h 20 min`.
std::string duration(double seconds);

/// For a narrow column, rounded down: `45s`, `5m07s`, `3h20m` or `12d04h`.
std::string brief_duration(double seconds);

std::string memory(double mebibytes);

/// Such as `1 GPU` or `3 GPUs`.
std::string counted(std::size_t count, std::string_view thing);

/// Such as `0-3,6`. The numbers keep their order.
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

/// A share from 0 to 1. Only nothing is `0%`, and only all is `100%`.
std::string percent(double share);

}  // namespace gwatt::text

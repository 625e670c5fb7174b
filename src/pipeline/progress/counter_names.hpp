// Tells counters of one name apart by their sources, and chooses which of them is shown.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

namespace gwatt::app {

struct CounterId {
  std::string name;
  /// The source is empty for the program's own counter. Otherwise it is a word such as `pytorch` or
  /// `vllm`, and a progress bar's is `tqdm FILE:LINE`.
  std::string source;

  auto operator<=>(const CounterId&) const = default;
};

/// These are the sections that the hook reports, in the order of its phases.
inline constexpr std::array<std::string_view, 3> trainer_sections{"training", "evaluation",
                                                                  "checkpoint"};
inline constexpr std::string_view start_up_section = "start-up";

/// Returns the source's first word, or `program`.
std::string source_name(std::string_view source);

/// Returns whether the source is one of the hook's.
bool is_from_hook(std::string_view source);

inline bool is_from_server(std::string_view source) {
  return !source.empty() && !is_from_hook(source);
}

/// Of the counters that gwatt finds, those that tell more have lower numbers.
int order_of_found_counter(std::string_view name);

/// Takes the time for which each counter has moved. Of several with one name, the program's own
/// keeps it, or else the one that moved longest, and the others get their source after it. A
/// progress bar is shown only if there is no other kind of counter, and only the longest.
std::map<CounterId, std::string> shown_names(const std::map<CounterId, double>& moving_seconds);

}  // namespace gwatt::app

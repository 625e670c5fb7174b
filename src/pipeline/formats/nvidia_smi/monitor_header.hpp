// Recognises the two header lines of `nvidia-smi dmon` and `pmon`.
#pragma once

#include "lib/model/generic.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/split.hpp"

namespace gwatt::app::logs {

/// Returns the headings of a line such as `#Date Time gpu pwr gtemp`, or none for another line.
inline Cells monitor_headings(std::string_view line) {
  line = text::trim(line);
  if (!line.starts_with('#')) return {};
  Cells words = split_words(line.substr(1));
  const auto first = std::ranges::find_if(
      words, [](const std::string& word) { return word != "Date" && word != "Time"; });
  return first != words.end() && *first == "gpu" && words.size() <= max_cells ? words : Cells();
}

inline bool is_monitor_units_line(std::string_view line) {
  return text::trim(line).starts_with('#') && text::contains(line, "Idx");
}

}  // namespace gwatt::app::logs

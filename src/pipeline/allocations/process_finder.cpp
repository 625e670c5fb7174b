#include "pipeline/allocations/process_finder.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {

std::vector<ProcessStat> ProcessFinder::find() {
  std::vector<ProcessStat> found;
  std::map<unsigned, int> before = std::exchange(times_read_, {});
  for (const std::string& path : root_.entries("/proc")) {
    const auto pid = text::parse_integer<unsigned>(base_name(path));
    if (!pid) continue;
    int& times = times_read_[*pid] = before[*pid];
    if (times >= 2) continue;
    std::optional<ProcessStat> stat = parse_stat(root_.file(path + "/stat").text_or(""));
    if (!stat || !stat->short_name.starts_with(prefix_)) {
      ++times;
    } else if (!stat->ended) {
      found.push_back(std::move(*stat));
    }
  }
  return found;
}

}  // namespace gwatt::app

#include "pipeline/origins/own_history.hpp"

#include "lib/os/environment.hpp"
#include "lib/os/host_name.hpp"
#include "pipeline/formats/history/segments.hpp"

namespace gwatt::app {
namespace {

std::optional<double> newest_segment_start(const std::string& directory) {
  const std::vector<Segment> segments = list_segments(directory);
  if (segments.empty()) return std::nullopt;
  return std::ranges::max(segments, {}, &Segment::serial).start;
}

// Several machines may share a home directory.
std::string users_history() {
  return os::get_env("HOME").value_or("") + "/.local/state/gwatt/history/" + os::host_name();
}

}  // namespace

std::optional<std::string> find_own_history(const SourceOptions& source) {
  if (std::optional<std::string> named = os::get_env("GWATT_HISTORY"))
    return newest_segment_start(*named) ? named : std::nullopt;
  if (source.settings.demo) return std::nullopt;
  std::string users = users_history();
  const std::string systems = source.settings.sysroot + "/var/lib/gwatt-history";
  const auto users_start = newest_segment_start(users);
  const auto systems_start = newest_segment_start(systems);
  // The user's has command lines, and so comes first unless its writer has stopped.
  if (users_start && *users_start + max_segment_seconds >= systems_start.value_or(0)) return users;
  return systems_start ? std::optional(systems) : std::nullopt;
}

std::string why_no_own_history() {
  if (const std::optional<std::string> named = os::get_env("GWATT_HISTORY"))
    return "GWATT_HISTORY names " + *named + ", which has no history that this user can read";
  return "This machine keeps no history. Start the unit gwatt or the user's unit gwatt-history, or "
         "set GWATT_HISTORY";
}

}  // namespace gwatt::app

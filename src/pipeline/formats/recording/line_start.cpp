#include "pipeline/formats/recording/line_start.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Takes the member that begins `rest`, if it has that quoted key. Returns its value without quotes.
std::string_view take_leading_member(std::string_view& rest, std::string_view key) {
  const std::size_t end = std::min(rest.find_first_of(",}"), rest.size());
  const std::string_view member = text::trim(rest.substr(0, end));
  if (end == rest.size() || !member.starts_with(key)) return {};
  rest.remove_prefix(end + 1);
  const std::string_view value = text::trim(member.substr(key.size()));
  return value.size() >= 2 && value.starts_with('"') ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

LineStart read_line_start(std::string_view line) {
  LineStart start;
  if (!line.starts_with('{')) return start;
  line.remove_prefix(1);
  start.type = take_leading_member(line, "\"type\":");
  start.time = text::parse_number(take_leading_member(line, "\"time\":"));
  start.hostname = take_leading_member(line, "\"hostname\":");
  return start;
}

}  // namespace gwatt::app

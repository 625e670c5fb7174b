#include "formats/recording.hpp"

#include <utility>

#include "formats/run_lines.hpp"
#include "text/json.hpp"

namespace gwatt {
namespace {

// `object` is JSON with at least one member.
std::string line_of(std::string_view type, std::string_view object) {
  return "{\"type\": " + json_string(type).append(", ").append(object.substr(1)) + "\n";
}

}  // namespace

std::string RecordingLines::next(const Snapshot& snapshot) {
  std::string lines;
  if (!std::exchange(has_header_, true)) {
    JsonObject header;
    header.add("version", recording_version);
    header.add("gwatt", std::string(GWATT_VERSION));
    header.add("interval", interval_);
    lines += line_of("header", header.finish());
  }
  const auto before = std::exchange(notices_, {snapshot.notices.begin(), snapshot.notices.end()});
  for (const std::string& text : snapshot.notices) {
    if (before.contains(text)) continue;
    JsonObject notice;
    notice.add("time", snapshot.time);
    notice.add("text", text);
    lines += line_of("notice", notice.finish());
  }
  for (const XidEvent& event : snapshot.events) lines += line_of("xid", event_json(event));
  for (const RunEvent& event : snapshot.run_events) {
    const TypedJson json = run_event_json(event);
    lines += line_of(json.type, json.object);
  }
  return lines += line_of("snapshot", snapshot_json(snapshot, Events::left_out));
}

}  // namespace gwatt

#include "pipeline/formats/recording/recording.hpp"

#include <algorithm>
#include <utility>

#include "lib/text/json.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/line_reader.hpp"
#include "pipeline/formats/recording/run_lines.hpp"

namespace gwatt::app {
namespace {

// `object` is JSON with at least one member.
std::string line_of(std::string_view type, std::string_view object) {
  return "{\"type\": " + json_string(type).append(", ").append(object.substr(1)) + "\n";
}

// A reader takes no longer line. Commands are cut first, and then the lists, which say so.
std::string snapshot_line(const Snapshot& snapshot) {
  constexpr std::size_t shortened_command = 200;
  std::string line = line_of("snapshot", snapshot_json(snapshot, IncludeEvents::left_out));
  if (line.size() <= LineReader::longest_line) return line;
  Snapshot smaller = snapshot;
  for (bool halves = false; line.size() > LineReader::longest_line; halves = true) {
    bool has_processes = false;
    for (Gpu& gpu : smaller.gpus) {
      std::vector<Process>& listed = gpu.processes.items;
      has_processes = has_processes || listed.size() > 1;
      for (Process& process : listed) {
        if (const std::string* const command = process[ProcessField::command].text())
          process[ProcessField::command] =
              std::string(text::utf8_prefix(*command, shortened_command));
      }
      if (!halves || listed.size() < 2) continue;
      std::ranges::sort(listed, std::greater(), [](const Process& process) {
        return std::pair(process[ProcessField::gpu_util].number(),
                         process[ProcessField::mem_used].number());
      });
      listed.resize(listed.size() / 2);
      gpu.processes.missing = Reason::error;
    }
    if (!has_processes) break;
    line = line_of("snapshot", snapshot_json(smaller, IncludeEvents::left_out));
  }
  return line;
}

}  // namespace

std::string RecordingLines::next(const Tick& tick) {
  const Snapshot& snapshot = tick.snapshot;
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
  for (const RunEvent& event : tick.run_events) {
    const TypedJson json = run_event_json(event);
    lines += line_of(json.type, json.object);
  }
  return lines += snapshot_line(snapshot);
}

}  // namespace gwatt::app

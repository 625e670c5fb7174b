#include "pipeline/formats/history/segments.hpp"

#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <ctime>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/json_line.hpp"
#include "pipeline/formats/io/zstd.hpp"

namespace gwatt::app {

std::string Segment::name() const {
  const long long milliseconds = std::llround(start * 1000);
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 128> name{};
  std::snprintf(name.data(), name.size(),
                "gwatt-%04d%02d%02dT%02d%02d%02d.%03lldZ-%012llu.jsonl.zst", parts.tm_year + 1900,
                parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                milliseconds % 1000, static_cast<unsigned long long>(serial));
  return name.data();
}

std::optional<Segment> Segment::named(std::string_view name) {
  constexpr std::size_t serial_at = std::string_view("gwatt-20260517T143005.000Z-").size();
  if (name.size() <= serial_at) return std::nullopt;
  const auto digits = [&](std::size_t at, std::size_t count) {
    return static_cast<int>(text::parse_integer<unsigned>(name.substr(at, count)).value_or(0));
  };
  std::tm parts{};
  parts.tm_year = digits(6, 4) - 1900;
  parts.tm_mon = digits(10, 2) - 1;
  parts.tm_mday = digits(12, 2);
  parts.tm_hour = digits(15, 2);
  parts.tm_min = digits(17, 2);
  parts.tm_sec = digits(19, 2);
  const std::string_view rest = name.substr(serial_at);
  const Segment segment{
      static_cast<double>(timegm(&parts)) + digits(22, 3) / 1000.0,
      text::parse_integer<std::uint64_t>(rest.substr(0, rest.find('.'))).value_or(0)};
  return segment.name() == name ? std::optional(segment) : std::nullopt;
}

bool is_directory(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<Segment> list_segments(const std::string& directory) {
  std::vector<Segment> segments;
  // The names are sorted, and begin with the date.
  for (const std::string& name : os::list_directory(directory))
    if (const auto segment = Segment::named(name)) segments.push_back(*segment);
  return segments;
}

void drop_segments_after_present(std::vector<Segment>& segments, double now) {
  if (segments.empty()) return;
  const double newest = std::ranges::max(segments, {}, &Segment::serial).start;
  std::erase_if(segments, [&](const Segment& one) {
    return one.start > newest && (one.start > now || one.start < newest + max_segment_seconds);
  });
}

std::string history_version_text() {
  return R"({"type": "history", "version": )" + std::to_string(history_version) + "}\n";
}

void check_history_version(const std::string& directory) {
  const std::string content =
      os::read_file(directory + "/" + std::string(history_version_file)).text_or("");
  double version = 0;
  try {
    version = JsonLine().parse(text::trim(content))["version"].number;
  } catch (const BadLine&) {
    return;  // Segments can be read without it, and each has the version of its own lines.
  }
  if (version <= history_version) return;
  throw Error(Failure::failed, "the history in " + directory + " has version " +
                                   text::format_number(version) +
                                   ", and gwatt " GWATT_VERSION " knows up to version " +
                                   std::to_string(history_version) + ". Upgrade gwatt");
}

SegmentText unpack_segment(std::string bytes) {
  // The last tick may begin just below the writer's limit, and be as long as a line may be.
  constexpr std::size_t max_text = 4 * max_segment_text;
  if (bytes.empty()) return {"", SegmentText::End::cut_off};
  SegmentText text;
  text.lines.reserve(max_segment_text);
  std::size_t checked = 0;
  Unzstd unpacker;
  unpacker.feed(std::move(bytes));
  while (!unpacker.wants_input() && text.end == SegmentText::End::whole) {
    if (!unpacker.unpack(text.lines) || text.lines.size() > max_text) {
      text.end = SegmentText::End::damaged;
    } else if (unpacker.is_whole()) {
      checked = text.lines.size();
    }
  }
  if (text.end == SegmentText::End::whole && !unpacker.is_whole())
    text.end = SegmentText::End::cut_off;
  text.lines.resize(checked);
  return text;
}

}  // namespace gwatt::app

#include "pipeline/formats/recording/seekable_recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/line_reader.hpp"
#include "pipeline/formats/io/zstd.hpp"
#include "pipeline/formats/log_options.hpp"
#include "pipeline/formats/recording/line_start.hpp"
#include "pipeline/formats/recording/recording.hpp"

namespace gwatt::app {
namespace {

constexpr std::uint64_t min_seekable_bytes = 256U << 10U;

std::string bytes_at(const std::string& path, std::uint64_t offset, std::size_t size) {
  const os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string bytes(size, '\0');
  bytes.resize(file ? os::read_at(file, offset, bytes.data(), size) : 0);
  return bytes;
}

bool is_whole_json(std::string_view line) {
  try {
    JsonLine().parse(line);
    return true;
  } catch (const BadLine&) {
    return false;
  }
}

// Throws BadLine.
bool may_pass_over(std::string_view type, std::string_view line) {
  if (type == "header") return JsonLine().parse(line)["version"].number == recording_version;
  return type == "xid" || type == "notice";
}

}  // namespace

std::optional<SeekableRecording> SeekableRecording::open(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  SeekableRecording file;
  file.path_ = path;
  file.size_ = static_cast<std::uint64_t>(status.st_size);
  if (file.size_ < min_seekable_bytes) return std::nullopt;
  // All members that gwatt writes have the same header, and all its frames the same first bytes.
  constexpr std::size_t gzip_header_size = 10;
  const std::string start = bytes_at(path, 0, gzip_header_size);
  file.marker_ = start.starts_with(Gunzip::magic)   ? start
                 : start.starts_with(Unzstd::magic) ? std::string(Unzstd::magic)
                                                    : "\n";
  const std::optional<Stretch> head = file.scan(0, 2);
  if (!head) return std::nullopt;
  file.head_ = *head;
  return file;
}

std::optional<SeekableRecording::Stretch> SeekableRecording::scan(std::uint64_t offset,
                                                                  std::size_t max_count) const {
  Stretch stretch;
  try {
    LineReader lines(path_, offset);
    while (const auto line = stretch.count < max_count ? lines.next() : std::nullopt) {
      if (!lines.line_was_ended() && !is_whole_json(*line)) break;
      const LineStart start = read_line_start(*line);
      if (may_pass_over(start.type, *line)) continue;
      if (start.type != "snapshot" || !start.time) return std::nullopt;
      if (stretch.count++ == 0) {
        stretch.first = *start.time;
        stretch.hostname = start.hostname;
        stretch.has_verdicts = text::contains(*line, "\"health\":");
      } else if (*start.time <= stretch.last || start.hostname != stretch.hostname) {
        return std::nullopt;
      }
      stretch.last = *start.time;
    }
  } catch (const Error&) {
    return std::nullopt;
  } catch (const BadLine&) {
    return std::nullopt;
  }
  return stretch.count > 0 ? std::optional(stretch) : std::nullopt;
}

std::optional<std::uint64_t> SeekableRecording::next_start(std::uint64_t from,
                                                           std::uint64_t to) const {
  constexpr std::size_t block = 65536;
  for (; from < to; from += block) {
    const std::size_t found = bytes_at(path_, from, block + marker_.size()).find(marker_);
    if (found == std::string::npos) continue;
    const std::uint64_t start = from + found + (marker_ == "\n" ? 1 : 0);
    return start < to ? std::optional(start) : std::nullopt;
  }
  return std::nullopt;
}

bool SeekableRecording::leads_up_to(std::uint64_t offset, const Stretch& part) const {
  constexpr std::uint64_t places = 64;
  double time = head_.first;
  for (std::uint64_t place = 1; place < places; ++place) {
    const auto start = next_start(offset / places * place, offset / places * (place + 1));
    if (!start) continue;
    const std::optional<Stretch> tick = scan(*start, 1);
    if (!tick || tick->first < time || tick->hostname != head_.hostname) return false;
    time = tick->first;
  }
  return part.first >= time && part.hostname == head_.hostname;
}

std::uint64_t SeekableRecording::offset_before(double time) const {
  constexpr std::uint64_t close_enough = 4096;
  std::uint64_t low = 0;
  for (std::uint64_t high = size_; high > low + close_enough;) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto start = next_start(middle, high);
    const auto ticks = start ? scan(*start, ticks_of_context) : std::nullopt;
    if (start && ticks && ticks->count == ticks_of_context && ticks->last <= time) {
      low = *start;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace gwatt::app

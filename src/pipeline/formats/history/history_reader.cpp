#include "pipeline/formats/history/history_reader.hpp"

#include <unistd.h>

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/recording/line_start.hpp"

namespace gwatt::app::logs {
namespace {

// Removes the ticks before `time`, except the last `wanted` of them, and returns how many of those
// there are. The header and notices stay, since a notice is written once however long it holds.
std::size_t drop_early_ticks(std::string& lines, double time, std::size_t wanted) {
  const std::vector<std::string_view> all = text::split(lines, '\n');
  std::vector<std::string_view> early;
  for (const std::string_view line : all) {
    const LineStart start = read_line_start(line);
    if (start.type == "snapshot" && start.time < time) early.push_back(line);
  }
  if (early.size() <= wanted) return early.size();
  const std::string_view last_dropped = early[early.size() - wanted - 1];
  std::string kept;
  for (const std::string_view line : all) {
    const std::string_view type = read_line_start(line).type;
    if (line.empty()) continue;
    if (line.data() > last_dropped.data() || type == "header" || type == "notice")
      kept.append(line).append("\n");
  }
  lines = std::move(kept);
  return wanted;
}

[[noreturn]] void throw_no_permission(const std::string& directory) {
  throw Error(Failure::no_permission,
              "cannot read the history in " + directory + ". Run gwatt as its owner");
}

}  // namespace

HistoryReader::HistoryReader(std::string directory, const ReadingStart& start, Warn warn)
    : directory_(std::move(directory)), warn_(std::move(warn)) {
  if (access(directory_.c_str(), R_OK | X_OK) != 0) throw_no_permission(directory_);
  check_history_version(directory_);
  segments_ = list_segments(directory_);
  if (segments_.empty()) {
    throw Error(Failure::failed, directory_ + " is a directory, and has no history. Name a " +
                                     "recording or a log, or the directory of --history");
  }
  newest_serial_ = std::ranges::max(segments_, {}, &Segment::serial).serial;
  if (start.ends_at_present) drop_segments_after_present(segments_, os::unix_time());
  if (start.time > first_time()) go_to(start.time);
}

void HistoryReader::go_to(double time) {
  next_ = static_cast<std::size_t>(std::ranges::upper_bound(segments_, time, {}, &Segment::start) -
                                   segments_.begin());
  first_ = next_;
  // After a step of the clock, several segments may have that time.
  for (std::size_t wanted = ticks_of_context;
       first_ > 0 && (wanted > 0 || segments_[first_ - 1].start + max_segment_seconds > time);) {
    Unpacked segment = unpack(segments_[--first_]);
    const std::size_t found = drop_early_ticks(segment.lines, time, wanted);
    wanted -= found;
    if (found > 0 || text::contains(segment.lines, "\"snapshot\""))
      unpacked_.push_front(std::move(segment));
  }
}

HistoryReader::Unpacked HistoryReader::unpack(const Segment& segment) {
  std::string path = directory_ + "/" + segment.name();
  const Value bytes = os::read_file(path, 4 * max_segment_text);
  if (!bytes.present()) {
    lacks_permission_ = lacks_permission_ || bytes.reason() == Reason::no_permission;
    // The writer may have removed it since it was listed.
    if (os::exists(path))
      pass_over(path + " cannot be read" +
                (bytes.reason() == Reason::no_permission ? " by this user" : ""));
    return {};
  }
  SegmentText text = unpack_segment(*bytes.text());
  const bool may_be_growing = segment.serial == newest_serial_;
  if (text.end == SegmentText::End::damaged) pass_over(path + " is damaged");
  if (!may_be_growing && text.end == SegmentText::End::cut_off) pass_over(path + " is cut off");
  return {std::move(path), std::move(text.lines)};
}

void HistoryReader::pass_over(const std::string& problem) {
  constexpr std::size_t max_warnings = 5;
  if (++passed_over_ <= max_warnings) warn_(problem + ". Reading goes on with the next segment");
}

bool HistoryReader::open_next() {
  while (unpacked_.empty() && next_ < segments_.size()) {
    Unpacked segment = unpack(segments_[next_++]);
    if (!segment.lines.empty()) unpacked_.push_back(std::move(segment));
  }
  if (unpacked_.empty()) return false;
  Unpacked segment = std::move(unpacked_.front());
  unpacked_.pop_front();
  segment_.emplace(std::in_place, std::move(segment.lines), std::move(segment.path), warn_);
  return true;
}

void HistoryReader::close_segment() {
  constexpr std::size_t max_notes = 5;
  if (!segment_) return;
  const InputRemarks& own = segment_->finish();
  if (remarks_.notes.size() < max_notes) append_all(remarks_.notes, own.notes);
  if (own.tells_of_impossible_power) remarks_.tells_of_impossible_power = true;
  segment_.reset();
}

std::optional<Tick> HistoryReader::next() {
  while (true) {
    try {
      if (!segment_ && !open_next()) break;
      if (std::optional<Tick> tick = segment_ ? segment_->next() : std::nullopt) {
        has_given_any_ = true;
        return tick;
      }
    } catch (const Error& error) {
      pass_over(error.what());
    }
    close_segment();
  }
  if (has_given_any_) return std::nullopt;
  if (lacks_permission_) throw_no_permission(directory_);
  throw Error(Failure::failed, "the history in " + directory_ +
                                   " has no tick that can be read. `zstd -t` checks its files");
}

std::optional<double> HistoryReader::share_read() const {
  return static_cast<double>(next_ - first_) / static_cast<double>(segments_.size() - first_);
}

const InputRemarks& HistoryReader::finish() {
  close_segment();
  if (const std::size_t count = std::exchange(passed_over_, 0); count > 0) {
    remarks_.notes.push_back("Could not read all of " + text::counted(count, "segment") +
                             " of the history");
  }
  return remarks_;
}

}  // namespace gwatt::app::logs

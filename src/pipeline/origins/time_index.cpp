#include "pipeline/origins/time_index.hpp"

#include "pipeline/formats/history/history_reader.hpp"

namespace gwatt::app {
namespace {

// A window's first joules are worked out from the readings of a few seconds before it.
constexpr double seconds_of_context = 15;

constexpr ReadingStart history_end{.time = HUGE_VAL, .ends_at_present = true};

bool names_history(const SourceOptions& source) { return is_directory(source.from.value_or("")); }

// Standard input is read from where it stands, which need not be the file's start.
std::optional<SeekableRecording> seekable_of(const SourceOptions& source) {
  if (!source.from || source.from == "-" || source.log.columns) return std::nullopt;
  return SeekableRecording::open(*source.from);
}

}  // namespace

TimeIndex TimeIndex::of_history(const SourceOptions& source) {
  TimeIndex index(source);
  logs::HistoryReader reader(source.from.value_or(""), history_end, [](const std::string&) {});
  index.first = index.last = reader.first_time();
  while (const std::optional<Tick> tick = reader.next())
    index.last = std::max(index.last, tick->snapshot.time.number_or(0));
  index.source_.log.start.ends_at_present = true;
  return index;
}

std::optional<TimeIndex> TimeIndex::of(const SourceOptions& source) {
  if (names_history(source)) return of_history(source);
  TimeIndex index(source);
  index.recording_ = seekable_of(source);
  const auto whole = index.recording_ ? index.recording_->scan(0) : std::nullopt;
  if (!whole) return std::nullopt;
  index.first = whole->first;
  index.last = whole->last;
  return index;
}

std::optional<TimeIndex> TimeIndex::of_end(const SourceOptions& source, double seconds) {
  if (names_history(source)) return of_history(source);
  const std::optional<SeekableRecording> file = seekable_of(source);
  const std::uint64_t near_end = file ? file->offset_before(HUGE_VAL) : 0;
  const auto end = file && near_end > 0 ? file->scan(near_end) : std::nullopt;
  if (!file || !end) return std::nullopt;
  const std::uint64_t offset = file->offset_before(end->last - seconds - seconds_of_context);
  const auto part = offset > 0 ? file->scan(offset) : std::nullopt;
  if (!part || !file->leads_up_to(offset, *part)) return std::nullopt;
  TimeIndex index(source);
  index.source_.log.start.offset = offset;
  index.first = file->head().first;
  index.last = part->last;
  return index;
}

SourceOptions TimeIndex::from(double time) const {
  SourceOptions source = source_;
  source.log.start.time = time - seconds_of_context;
  if (recording_) source.log.start.offset = recording_->offset_before(source.log.start.time);
  return source;
}

SourceOptions near_last_tick(const SourceOptions& source) {
  SourceOptions near = source;
  if (names_history(source)) {
    near.log.start = history_end;
  } else if (const auto file = seekable_of(source)) {
    const std::uint64_t offset = file->offset_before(HUGE_VAL);
    // Without recorded verdicts, a GPU's health depends on all earlier Xids. Without GPUs there are
    // none either, and an earlier notice says why.
    const auto end = offset > 0 ? file->scan(offset) : std::nullopt;
    if (end && end->has_verdicts) near.log.start.offset = offset;
  }
  return near;
}

}  // namespace gwatt::app

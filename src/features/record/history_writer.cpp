#include "features/record/history_writer.hpp"

#include "features/record/history_tick.hpp"
#include "lib/model/error.hpp"

namespace gwatt::app {

void HistoryWriter::add(Tick tick) {
  // A segment's name has four digits for the year.
  const auto time = range_checked(tick.snapshot.time, 0, 2e11).number();
  if (!time || tick.elapsed) {
    throw Error(Failure::failed,
                "a history needs dates, and this input has none. Use `gwatt record -o FILE`");
  }
  if (directory_ && directory_->was_disturbed()) {
    directory_.reset();
    finish();
  }
  try {
    write(std::move(tick), *time);
  } catch (const Error&) {
    finish();
    throw;
  }
}

void HistoryWriter::write(Tick tick, double time) {
  HistoryDirectory& directory =
      directory_ ? *directory_ : directory_.emplace(options_.directory, options_.keep);
  const bool is_shared = directory.is_shared();
  if (open_ && (time < open_->last_time || is_shared != open_->is_shared ||
                time >= directory.segment().start + options_.keep.segment_seconds() ||
                open_->text_bytes >= max_segment_text ||
                static_cast<double>(directory.segment().bytes) >= options_.keep.segment_bytes())) {
    finish();
  }
  reduce_for_history(tick, is_shared);
  if (!open_) lines_.restart();
  const std::string lines = lines_.next(tick);
  const std::string frame = tick_packer_.finish(lines);
  const auto steady_time = tick.reading_seconds ? std::optional(tick.time) : std::nullopt;
  open_ ? directory.append(frame) : directory.begin_segment(time, steady_time, is_shared, frame);
  open_ = {time, (open_ ? open_->text_bytes : 0) + lines.size(), is_shared};
  segment_packer_.add(lines);
}

void HistoryWriter::finish() {
  if (!std::exchange(open_, std::nullopt)) return;
  const std::string compact = segment_packer_.finish();
  if (directory_) directory_->end_segment(compact);
}

}  // namespace gwatt::app

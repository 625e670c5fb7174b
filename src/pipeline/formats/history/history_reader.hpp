// Reads the segments of a history as one recording.
#pragma once

#include <deque>

#include "pipeline/formats/history/segments.hpp"
#include "pipeline/formats/log_file.hpp"

namespace gwatt::app::logs {

/// Yields ticks in the order of the segments' dates. A segment that cannot be read is passed over
/// with a warning. A writer may be at work meanwhile.
class HistoryReader final : public TickReader {
 public:
  /// Throws Error if the directory has no history that this gwatt can read.
  HistoryReader(std::string directory, const ReadingStart& start, Warn warn);

  /// Throws Error only if no segment has a tick.
  std::optional<Tick> next() override;
  [[nodiscard]] std::optional<double> share_read() const override;
  const InputRemarks& finish() override;

  [[nodiscard]] double first_time() const { return segments_.front().start; }

 private:
  struct Unpacked {
    std::string path, lines;
  };

  void go_to(double time);
  Unpacked unpack(const Segment& segment);
  bool open_next();
  void close_segment();
  void pass_over(const std::string& problem);

  std::string directory_;
  Warn warn_;
  std::vector<Segment> segments_;
  std::uint64_t newest_serial_ = 0;
  std::size_t first_ = 0, next_ = 0;  ///< These are positions in `segments_`.
  std::deque<Unpacked> unpacked_;     ///< These come before `next_`.
  std::optional<LogFile> segment_;
  InputRemarks remarks_;
  std::size_t passed_over_ = 0;
  bool has_given_any_ = false;
  bool lacks_permission_ = false;  ///< Some segment is for other users only.
};

}  // namespace gwatt::app::logs

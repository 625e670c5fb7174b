// The sink behind --history.
#pragma once

#include "features/record/history_directory.hpp"
#include "pipeline/formats/io/zstd.hpp"
#include "pipeline/formats/recording/recording.hpp"

namespace gwatt::app {

struct HistoryOptions {
  std::string directory;
  Retention keep = {};
};

/// Each tick is appended as a zstd frame of its own, so the history is complete whenever gwatt is
/// killed. A segment that has ended is replaced by one frame, which is several times smaller.
class HistoryWriter : public Sink {
 public:
  /// `interval` is the seconds between ticks, where that is known. No file is touched yet.
  HistoryWriter(HistoryOptions options, Value interval)
      : options_(std::move(options)),
        lines_(std::move(interval), RecordingEncoder::Snapshots::slim) {}

  /// Throws Error, and has then lost only this tick. A later call tries again.
  void add(Tick tick) override;

  /// Ends the open segment.
  void finish();

 private:
  struct OpenSegment {
    double last_time = 0;
    std::size_t text_bytes = 0;
    bool is_shared = false;
  };

  void write(Tick tick, double time);

  HistoryOptions options_;
  RecordingEncoder lines_;
  std::optional<HistoryDirectory> directory_;
  std::optional<OpenSegment> open_;
  ZstdPacker tick_packer_;
  /// This is fed tick by tick, so that ending a segment delays no reading.
  ZstdPacker segment_packer_{ZstdPacker::Effort::thorough};
};

}  // namespace gwatt::app

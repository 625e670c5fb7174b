// The sink that writes a recording.
#pragma once

#include "pipeline/formats/io/gzip.hpp"
#include "pipeline/formats/io/zstd.hpp"
#include "pipeline/formats/recording/recording.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {

/// A RecordingWriter throws the same errors as OutputFile.
class RecordingWriter : public Sink {
 public:
  /// `interval` is the seconds between ticks, where that is known.
  RecordingWriter(const std::string& path, bool force, Value interval,
                  OutputFile::Permissions readers = OutputFile::Permissions::from_umask)
      : file_(path, force ? OutputFile::IfExists::overwrite : OutputFile::IfExists::fail, "-o",
              readers),
        lines_(std::move(interval)),
        is_gzipped_(path.ends_with(".gz")) {
    if (path.ends_with(".zst")) zstd_.emplace();
  }

  /// Each tick is a gzip member or a zstd frame of its own, so the file is complete whenever gwatt
  /// is killed.
  void add(Tick tick) override {
    if (file_.was_truncated()) lines_.restart();
    const std::string lines = lines_.next(tick);
    file_.append(zstd_ ? zstd_->finish(lines) : is_gzipped_ ? gzipped(lines) : lines);
  }

 private:
  OutputFile file_;
  RecordingEncoder lines_;
  bool is_gzipped_;
  std::optional<ZstdPacker> zstd_;
};

}  // namespace gwatt::app

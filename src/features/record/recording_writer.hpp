// The sink that writes a recording.
#pragma once

#include "pipeline/formats/io/gzip.hpp"
#include "pipeline/formats/recording/recording.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {

/// Its functions throw as OutputFile's do.
class RecordingWriter : public Sink {
 public:
  /// `interval` is the seconds between ticks, where that is known.
  RecordingWriter(const std::string& path, bool force, Value interval,
                  OutputFile::Readers readers = OutputFile::Readers::by_umask)
      : file_(path, force ? OutputFile::Existing::overwrite : OutputFile::Existing::refuse, "-o",
              readers),
        lines_(std::move(interval)),
        is_gzipped_(path.ends_with(".gz")) {}

  /// Each tick is a gzip member of its own, so the file is complete whenever gwatt is killed.
  void add(Tick tick) override {
    if (file_.was_cut_back()) lines_.start_again();
    const std::string lines = lines_.next(tick);
    file_.append(is_gzipped_ ? gzipped(lines) : lines);
  }

 private:
  OutputFile file_;
  RecordingLines lines_;
  bool is_gzipped_;
};

}  // namespace gwatt::app

#pragma once

#include <string>

#include "cli/output_file.hpp"
#include "formats/gzip.hpp"
#include "formats/recording.hpp"

namespace gwatt::cli {

/// A recording that is being written. Its functions throw as OutputFile's do.
class RecordingFile {
 public:
  RecordingFile(const std::string& path, bool force, Value interval,
                OutputFile::Readers readers = OutputFile::Readers::by_umask)
      : file_(path, force ? OutputFile::Existing::overwrite : OutputFile::Existing::refuse, "-o",
              readers),
        lines_(std::move(interval)),
        compress_(path.ends_with(".gz")) {}

  /// Each tick is a gzip member of its own, so the file is complete whenever gwatt is killed.
  void append(const Snapshot& snapshot) {
    if (file_.was_cut_back()) lines_.start_again();
    const std::string tick = lines_.next(snapshot);
    file_.append(compress_ ? gzipped(tick) : tick);
  }

 private:
  OutputFile file_;
  RecordingLines lines_;
  bool compress_;
};

}  // namespace gwatt::cli

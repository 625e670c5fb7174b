// `gwatt report FILE`: summarises a recording or a log, or a part of one.
#pragma once

#include "features/report/job_choice.hpp"
#include "features/report/summary.hpp"
#include "features/report/time_argument.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct FileReportOptions {
  FileRange range;
  JobChoice job;
  std::optional<double> interval;  ///< Gives the seconds between samples, for a log without times.
  Period within = {-HUGE_VAL, HUGE_VAL};  ///< These Unix times limit the range further.
  std::size_t detail = 1;                 ///< See Timeline.
  bool is_quiet = false;                  ///< The file's warnings have been given already.
};

/// Summarises the part of `source.from` that the options choose. Throws Error.
Summary summarize_file(SourceOptions source, const FileReportOptions& options);

/// Does the same, but returns nothing if that part is empty.
std::optional<Summary> summarize_part(SourceOptions source, const FileReportOptions& options);

/// A file that is read more than once. A pipe is first copied to an unlinked file, which becomes
/// standard input.
class RereadableFile {
 public:
  /// Throws Error.
  explicit RereadableFile(SourceOptions source);

  [[nodiscard]] SourceOptions from_start() const;

 private:
  SourceOptions source_;
  off_t start_ = -1;
};

}  // namespace gwatt::app

// `gwatt report` of a recording or a log.
#pragma once

#include "features/report/summary.hpp"
#include "features/report/time_argument.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct FileReportOptions {
  FileRange range;
  std::optional<std::string> host;  ///< One of a file that has several.
  std::optional<double> interval;   ///< Between the samples of a log without times.
};

/// The summary of the part of `source.from` that the options choose. Throws Error.
Summary summarize_file(SourceOptions source, const FileReportOptions& options);

}  // namespace gwatt::app

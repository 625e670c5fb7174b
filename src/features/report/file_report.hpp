// `gwatt report FILE`: summarises a recording or a log, or a part of one.
#pragma once

#include "features/report/summary.hpp"
#include "features/report/time_argument.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

struct FileReportOptions {
  FileRange range;
  std::optional<std::string> host;  ///< Chooses one host in a file that has several.
  std::optional<double> interval;   ///< Gives the seconds between samples, for a log without times.
};

/// Summarises the part of `source.from` that the options choose. Throws Error.
Summary summarize_file(SourceOptions source, const FileReportOptions& options);

}  // namespace gwatt::app

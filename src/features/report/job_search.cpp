#include "features/report/job_search.hpp"

#include "lib/model/error.hpp"
#include "pipeline/origins/time_index.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

std::optional<Summary> summary_if_wholly_there(const SourceOptions& source,
                                               const FileReportOptions& options) {
  try {
    Summary summary = summarize_file(source, options);
    if (summary.chosen_job && !summary.chosen_job->begins_earlier) return summary;
  } catch (const Error& error) {
    if (error.failure() != Failure::absent) throw;
  }
  return std::nullopt;
}

}  // namespace

Summary search_history(const SourceOptions& source, FileReportOptions& options) {
  const std::optional<TimeIndex> index = TimeIndex::of(source);
  for (int days = 1; index && days * day < index->last - index->first; days *= 4) {
    options.range.last = days * day;
    std::optional<Summary> summary = summary_if_wholly_there(source, options);
    if (!summary) continue;
    // An array's tasks, or a requeued job's runs, may lie days apart.
    if (!options.job.pid) {
      summary->notes.push_back("The history was searched from " +
                               local_time(index->last - days * day) + ". --since looks further");
    }
    return std::move(*summary);
  }
  options.range.last.reset();
  return summarize_file(source, options);
}

}  // namespace gwatt::app

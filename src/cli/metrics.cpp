#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/user_names.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/jobs_text.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::cli {
namespace {

void keep_job(metrics::AllJobMetrics& jobs, const std::string& wanted) {
  std::vector<std::string> names;
  names.reserve(jobs.jobs.size());
  for (const metrics::JobMetrics& job : jobs.jobs) names.push_back(job.name);
  std::erase_if(jobs.jobs, [&](const metrics::JobMetrics& job) { return job.name != wanted; });
  if (!jobs.jobs.empty()) return;
  throw Error(Failure::failed,
              "no running job is called \"" + wanted + "\"" + (names.empty() ? "" : ". There are:"),
              names);
}

}  // namespace

void run_metrics(const SourceOptions& source, const MetricsOptions& options) {
  if (source.from) throw Error(Failure::usage, "no log holds programs' metrics. Leave out --from");
  const std::string runtime = metrics::runtime_path();
  metrics::AllJobMetrics jobs = metrics::read_jobs(runtime);
  for (const std::string& notice : jobs.notices) tell("warning: " + notice);
  if (const std::size_t more = jobs.skipped_files - jobs.notices.size(); more > 0) {
    tell("warning: " + std::to_string(more) + " more files were skipped");
  }
  if (options.job) keep_job(jobs, *options.job);
  print(metrics::jobs_text(jobs, UserNames().of(jobs)));
  for (const metrics::JobMetrics& job : jobs.jobs) {
    if (job.unshared_workers == 0) continue;
    tell("warning: the totals of " + job.name + " are too low, because " +
         std::to_string(job.unshared_workers) +
         " of its processes could not share all counts. Their sharing_problem() says why: often " +
         runtime + " is full");
  }
  if (jobs.jobs.empty()) {
    tell("no running job has metrics in " + runtime +
         ". A program makes them with gwatt.monitoring or <gwatt/metrics.hpp>");
  }
}

}  // namespace gwatt::cli

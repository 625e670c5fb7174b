

#include "cli/options.hpp"
#include "features/exporter/user_names.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/jobs_text.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct MetricsOptions {
  std::optional<std::string> job;
};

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

void run_metrics(const SourceOptions& source, const MetricsOptions& options) {
  if (source.from) misused("no log holds programs' metrics. Leave out --from");
  const std::string runtime = metrics::runtime_path();
  metrics::AllJobMetrics jobs = metrics::read_jobs(runtime);
  for (const std::string& notice : jobs.notices) warn("warning: " + notice);
  if (const std::size_t more = jobs.skipped_files - jobs.notices.size(); more > 0) {
    warn("warning: " + std::to_string(more) + " more files were skipped");
  }
  if (options.job) keep_job(jobs, *options.job);
  print(metrics::jobs_text(jobs, UserNames().of(jobs)));
  for (const metrics::JobMetrics& job : jobs.jobs) {
    if (job.unshared_workers == 0) continue;
    warn("warning: the totals of " + job.name + " are too low, because " +
         std::to_string(job.unshared_workers) +
         " of its processes could not share all counts. Their sharing_problem() says why: often " +
         runtime + " is full");
  }
  if (jobs.jobs.empty()) {
    warn("no running job has metrics in " + runtime +
         ". A program makes them with gwatt.monitoring or <gwatt/metrics.hpp>");
  }
}

}  // namespace

Command metrics_command() {
  const auto to = std::make_shared<MetricsOptions>();
  return {"metrics",
          "",
          "Programs' own metrics, in Prometheus text",
          "A program makes them with gwatt.monitoring or <gwatt/metrics.hpp>.",
          {{"--job", "NAME", &to->job, "Only the job of this name"}},
          {"gwatt metrics"},
          calling(run_metrics, to),
          false};
}

}  // namespace gwatt::app

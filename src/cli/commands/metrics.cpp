#include "cli/options.hpp"
#include "features/exporter/user_names.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/jobs.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

void keep_job(metrics::AllJobMetrics& jobs, const std::string& wanted) {
  const std::vector<std::string> names = mapped(jobs.jobs, &metrics::JobMetrics::name);
  std::erase_if(jobs.jobs, [&](const metrics::JobMetrics& job) { return job.name != wanted; });
  if (!jobs.jobs.empty()) return;
  throw Error(Failure::failed,
              "no running job is called \"" + wanted + "\"" + (names.empty() ? "" : ". There are:"),
              names);
}

void run_metrics(const SourceOptions& source, const std::optional<std::string>& only_job) {
  if (!source.is_this_machine()) usage_error("no log holds programs' metrics. Leave out --from");
  const std::string runtime = metrics::runtime_path();
  metrics::AllJobMetrics jobs = metrics::read_jobs(runtime);
  for (const std::string& notice : jobs.notices) warn("warning: " + notice);
  if (const std::size_t more = jobs.skipped_files - jobs.notices.size(); more > 0) {
    warn("warning: " + std::to_string(more) + " more files were skipped");
  }
  if (only_job) keep_job(jobs, *only_job);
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
  const auto job = std::make_shared<std::optional<std::string>>();
  return {"metrics",
          "",
          "Programs' own metrics, in Prometheus text",
          "A program makes them with gwatt.monitoring or <gwatt/metrics.hpp>.",
          {{"--job", "NAME", job.get(), "Only the job of this name"}},
          {"gwatt metrics"},
          bind_options(run_metrics, job),
          false};
}

}  // namespace gwatt::app

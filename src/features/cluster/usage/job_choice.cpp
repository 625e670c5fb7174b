#include "features/cluster/usage/job_choice.hpp"

#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

ReportSubject with_jobs(Prometheus& server, ReportSubject subject, const std::string& id) {
  const std::size_t underscore = std::min(id.find('_'), id.size());
  std::string of_array = label_equals(label::array_job, id.substr(0, underscore));
  if (underscore < id.size())
    of_array = both(of_array, label_equals(label::array_task, id.substr(underscore + 1)));
  const auto last = [&](const std::string& family, const std::string& matchers) {
    return over_time("last", selector({family}, server.matching(both(subject.matchers, matchers))),
                     subject.window.end - subject.window.begin);
  };
  const std::string allocated(series::allocated_time), of_job = label_equals(label::slurm_job, id);
  std::set<std::string> jobs, clusters;
  for (const PromSeries& series :
       server.query("count by(cluster,slurm_job)(" + last(allocated, of_array) + " or " +
                        last(allocated, of_job) + " or " +
                        last(job_group.series_name(usage_families.front().suffix), of_job) + ")",
                    subject.window.end)) {
    jobs.insert(series.label(label::slurm_job));
    if (const std::string& cluster = series.label(label::cluster); !cluster.empty())
      clusters.insert(cluster);
  }
  if (clusters.size() > 1) {
    throw Error(Failure::usage, "several clusters have a " + subject.name + ". Add one of these:",
                mapped(clusters, [](const std::string& cluster) {
                  return "--match " + text::shell_quote(label_equals(label::cluster, cluster));
                }));
  }
  if (jobs.empty()) jobs.insert(id);
  subject.is_several_jobs = jobs.size() > 1;
  if (subject.is_several_jobs)
    subject.name += " (an array of " + std::to_string(jobs.size()) + " tasks)";
  subject.matchers = both(subject.matchers, label_in(label::slurm_job, {jobs.begin(), jobs.end()}));
  return subject;
}

}  // namespace gwatt::app

#include "cli/serve_threads.hpp"

#include <sys/stat.h>

#include <set>
#include <thread>

#include "analysis/gpu_numbers.hpp"
#include "cli/console.hpp"
#include "cli/user_names.hpp"
#include "metrics/job_directory.hpp"
#include "metrics/jobs_text.hpp"
#include "os/environment.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;

// Tells a trouble when it begins, and not again while it lasts.
class Troubles {
 public:
  void tell_new(const std::vector<std::string>& present) {
    for (const std::string& trouble : present) {
      if (!told_.contains(trouble)) tell("warning: " + trouble);
    }
    told_ = {present.begin(), present.end()};
  }

 private:
  std::set<std::string> told_;
};

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return stat(path == "-" ? "/dev/stdin" : path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

void keep_sampling(const SourceOptions& source, const Query& query, fleet::Exporter& exporter) {
  Feed feed(source, query);
  feed.warm_up();
  // In a pod, the host name is the pod's.
  const Value node_name = unless_empty(os::variable("NODE_NAME").value_or(""));
  analysis::GpuNumbers numbers;
  for (os::Instant due = os::Clock::now();;) {
    const os::Instant begun = os::Clock::now();
    std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) break;
    const os::Instant now = os::Clock::now();
    fleet::Exporter::Sample sample{*snapshot, {}, {}, fleet::OwnCost::read()};
    if (node_name.present()) sample.snapshot.hostname = node_name;
    sample.tick.unix_time = snapshot->time.number().value_or(os::unix_time());
    sample.snapshot.time = sample.tick.time = sample.tick.unix_time;
    if (feed.live()) {
      sample.tick.time = os::to_seconds(begun.time_since_epoch());
      sample.duration = rounded(os::to_seconds(now - begun), 1e6).number();
    } else {
      numbers.renumber(sample.snapshot);
    }
    exporter.add(std::move(sample));
    feed.explain(*snapshot);
    if (!feed.live()) continue;
    due = os::next_tick(due, query.interval.value_or(1s), os::Clock::now());
    std::this_thread::sleep_until(due);
  }
  if (!exporter.age()) throw Error(Failure::failed, "--from gave no snapshot. Name another file");
  if (is_regular_file(source.from.value_or(""))) return exporter.keep_the_last();
  tell("warning: the input has ended, and its readings will go stale");
}

void keep_reading_programs(const metrics::UserLimits& limits,
                           const std::vector<std::string_view>& reserved, os::Duration interval,
                           fleet::Exporter& exporter) {
  constexpr int parts_of_the_time = 20;
  UserNames names;
  Troubles troubles;
  while (true) {
    const os::Instant begun = os::Clock::now();
    try {
      const metrics::Jobs jobs = metrics::read_jobs(metrics::runtime_path(), limits);
      exporter.set_programs_text(metrics::jobs_text(jobs, names.of(jobs), reserved));
      troubles.tell_new(jobs.notices);
    } catch (const std::exception& error) {
      exporter.set_programs_text({});
      troubles.tell_new({std::string("no programs' metrics: ") + error.what()});
    }
    // A lock or a directory server may have been waited for, so the pause has a bound.
    const os::Duration rest =
        std::min<os::Duration>(parts_of_the_time * (os::Clock::now() - begun), 10s);
    std::this_thread::sleep_until(begun + std::max(interval, rest));
  }
}

void keep_writing(const Textfile& file, os::Duration interval, fleet::Exporter& exporter) {
  Troubles troubles;
  while (true) {
    std::this_thread::sleep_for(interval);
    try {
      file.replace(*exporter.metrics());
      troubles.tell_new({});
    } catch (const Error& error) {
      troubles.tell_new({error.what()});
    }
  }
}

}  // namespace gwatt::cli

#include "cli/serve_threads.hpp"

#include <set>
#include <thread>

#include "analysis/gpu_numbers.hpp"
#include "cli/console.hpp"
#include "cli/user_names.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/jobs_text.hpp"
#include "lib/os/environment.hpp"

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

// Many users together must not pass what a scraper takes: VictoriaMetrics's limit is 16 MiB.
// `share` is each one's part of the limits, as the last reading has found it.
metrics::AllJobMetrics read_within(const metrics::UserLimits& limits, double& share) {
  constexpr double users_with_full_room = 4;
  while (true) {
    metrics::UserLimits own = limits;
    own.series = static_cast<std::size_t>(static_cast<double>(limits.series) * share);
    metrics::AllJobMetrics jobs = metrics::read_jobs(metrics::runtime_path(), own);
    std::set<uid_t> users;
    for (const metrics::JobMetrics& job : jobs.jobs) users.insert(job.user);
    const double fair =
        users_with_full_room / std::max(static_cast<double>(users.size()), users_with_full_room);
    if (std::exchange(share, fair) <= fair) return jobs;
  }
}

// Time for the counters of a log, which goes on where the log's clock steps back. A Retimer looks
// ahead, which would keep a pipe's newest readings waiting.
class LogTime {
 public:
  double of(double stamp) {
    const double pace = stamp - std::exchange(last_stamp_, stamp);
    const bool is_behind = stamp + shift_ < time_ - 1;
    // One such line may be a stray.
    if (std::exchange(was_behind_, is_behind) && is_behind && pace > 0)
      shift_ = time_ + 2 * pace - stamp;
    return time_ = std::max(time_, stamp + shift_);
  }

 private:
  double time_ = 0, shift_ = 0, last_stamp_ = 0;
  bool was_behind_ = false;
};

}  // namespace

void keep_sampling(const SourceOptions& source, const Query& query, fleet::Exporter& exporter) {
  Feed feed(source, query);
  feed.warm_up();
  // In a pod, the host name is the pod's.
  const Value node_name = unless_empty(os::get_env("NODE_NAME").value_or(""));
  analysis::GpuNumbers numbers;
  LogTime log_time;
  for (os::Instant due = os::Clock::now();;) {
    const os::Instant begun = os::Clock::now();
    const auto wall_time = std::chrono::system_clock::now().time_since_epoch();
    std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) break;
    const os::Instant now = os::Clock::now();
    fleet::Exporter::Sample sample{*snapshot, {}, {}, fleet::OwnCost::read()};
    if (node_name.present()) sample.snapshot.hostname = node_name;
    sample.tick.unix_time = snapshot->time.number().value_or(os::unix_time());
    sample.snapshot.time = sample.tick.unix_time;
    if (feed.live()) {
      // Finer than a snapshot's time, so that no two exporters' counters have the same start.
      sample.tick = {os::to_seconds(begun.time_since_epoch()),
                     std::chrono::duration<double>(wall_time).count()};
      sample.duration = rounded(os::to_seconds(now - begun), 1e6).number();
    } else {
      sample.tick.time =
          log_time.of(snapshot->time.number().value_or(os::to_seconds(now.time_since_epoch())));
      numbers.renumber(sample.snapshot);
    }
    exporter.add(std::move(sample));
    feed.explain(*snapshot);
    if (!feed.live()) continue;
    due = os::next_tick(due, query.interval.value_or(1s), os::Clock::now());
    std::this_thread::sleep_until(due);
  }
  if (!exporter.age()) throw Error(Failure::failed, "--from gave no snapshot. Name another file");
  if (source.plain_file()) return exporter.keep_the_last();
  tell("warning: the input has ended, and its readings will go stale");
}

void keep_reading_programs(const metrics::UserLimits& limits,
                           const std::vector<std::string_view>& reserved, os::Duration interval,
                           fleet::Exporter& exporter) {
  constexpr int parts_of_the_time = 20;
  double share = 1;
  UserNames names;
  Troubles troubles;
  while (true) {
    const os::Instant begun = os::Clock::now();
    try {
      const metrics::AllJobMetrics jobs = read_within(limits, share);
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
  std::shared_ptr<const std::string> written;
  while (true) {
    std::this_thread::sleep_for(std::min<os::Duration>(interval / 2, 250ms));
    const std::shared_ptr<const std::string> text = exporter.metrics();
    if (std::exchange(written, text) == text) continue;
    try {
      file.replace(*text);
      troubles.tell_new({});
    } catch (const Error& error) {
      troubles.tell_new({error.what()});
    }
  }
}

}  // namespace gwatt::cli

#include "cli/command_watch.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "metrics/seat_reader.hpp"
#include "model/error.hpp"
#include "os/environment.hpp"
#include "sources/system_root.hpp"
#include "text/unicode.hpp"

namespace gwatt::cli {
namespace {

constexpr std::string_view made_up_suffix = "@run";
constexpr std::size_t most_jobs = 256;
// One more than a summary keeps, so that it can tell.
constexpr std::size_t most_watched_counters = 101;

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

double cpu_seconds_of_reaped_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
}

// The time tells containers apart, whose PIDs are often equal.
std::string made_up_job_name(const std::string& program) {
  const auto microseconds = os::Clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const std::string name(text::utf8_prefix(base_name(program), 64));
  return name + "-" + std::to_string(getpid()) + "-" +
         std::to_string(microseconds % 1'000'000).append(made_up_suffix);
}

}  // namespace

CommandWatch::CommandWatch(const std::string& program)
    : tree_(static_cast<unsigned>(getpid())), is_parent_(true) {
  if (!os::switch_variable("GWATT_SHARE_METRICS").value_or(true)) return;
  std::string name = os::variable("GWATT_JOB").value_or("");
  const bool is_made_up = name.empty() || name.ends_with(made_up_suffix);
  if (is_made_up) name = made_up_job_name(program);
  job_variable_ = "GWATT_JOB=" + name;
  try {
    auto job = metrics::JobWatch::of_name(name, is_made_up);
    const std::string directory = job->directory_name();
    jobs_[directory] = std::move(job);
  } catch (const std::runtime_error& error) {
    problem_ = "No counters or sections: " + metrics::runtime_path() + " cannot be used (" +
               error.what() + "). GWATT_RUNTIME_DIR names another directory";
  }
}

CommandWatch::CommandWatch(unsigned pid) : tree_(pid), is_parent_(false) {}

Progress CommandWatch::progress(const std::vector<Gpu>& gpus, bool is_at_an_edge) {
  // In this order, a child that is reaped meanwhile is missed for a tick rather than counted twice.
  const double reaped = is_parent_ ? cpu_seconds_of_reaped_children() : 0;
  const ProcessTree::Usage usage = tree_.update();
  cpu_time_ = std::max(cpu_time_, reaped + usage.cpu_seconds);
  Progress progress{0, rounded(cpu_time_, 1000), usage.ram_used, usage.busiest_cpu_util, {}, {}};

  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) {
      // The driver goes on listing a process for a moment after its end.
      const unsigned pid = pid_of(process);
      if (tree_.has(pid) || std::ranges::binary_search(own_pids_, pid))
        progress.pids.push_back(pid);
    }
  }
  std::ranges::sort(progress.pids);
  progress.pids.erase(std::ranges::unique(progress.pids).begin(), progress.pids.end());
  if (!is_at_an_edge) own_pids_ = progress.pids;

  // A command may be in another job too, as after `env -i`.
  if (search_ration_.is_due()) search_ration_.spend([&] { find_jobs(); });
  if (is_at_an_edge || counter_ration_.is_due()) {
    counter_ration_.spend([&] { progress.counters = read_counters(); });
  }
  return progress;
}

void CommandWatch::find_jobs() {
  const auto is_member = [&](unsigned pid) { return tree_.has(pid); };
  for (const std::string& directory : metrics::JobWatch::find(is_member)) {
    if (jobs_.contains(directory) || jobs_.size() == most_jobs) continue;
    try {
      jobs_.emplace(directory, std::make_unique<metrics::JobWatch>(directory));
    } catch (const metrics::BadFile&) {  // NOLINT(bugprone-empty-catch): it has just ended.
    }
  }
}

std::vector<CounterTotal> CommandWatch::read_counters() {
  std::map<std::string, double> totals;
  for (const auto& [name, job] : jobs_) {
    try {
      for (const auto& [counter, total] : job->counters()) totals[counter] += total;
    } catch (const Error& error) {
      problem_ = std::string("The counters are incomplete: ") + error.what();
    }
  }
  std::vector<CounterTotal> counters;
  for (const auto& [name, total] : totals) {
    if (counters.size() < most_watched_counters) counters.push_back({name, total});
  }
  return counters;
}

std::vector<metrics::JobWatch::Edge> CommandWatch::take_section_edges() {
  std::vector<metrics::JobWatch::Edge> edges;
  for (const auto& [name, job] : jobs_) std::ranges::move(job->take_edges(), back_inserter(edges));
  return edges;
}

std::vector<std::string> CommandWatch::problems() const {
  std::vector<std::string> all;
  if (!problem_.empty()) all.push_back(problem_);
  for (const auto& [name, job] : jobs_) std::ranges::move(job->problems(), back_inserter(all));
  return all;
}

}  // namespace gwatt::cli

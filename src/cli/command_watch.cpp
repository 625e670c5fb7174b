#include "cli/command_watch.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "lib/metrics/launch.hpp"
#include "lib/os/environment.hpp"
#include "lib/sources/system_root.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::cli {
namespace {

constexpr std::string_view made_up_suffix = "@run";
constexpr std::size_t most_jobs = 256;
// One more than a summary keeps, so that it can tell.
constexpr std::size_t most_watched_counters = 101, most_watched_series = 101;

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

// A client such as `docker run -d` may be gone before the first look at the processes.
bool begins_with_daemon_client(const std::vector<std::string>& words) {
  const auto program = std::ranges::find_if(words, [](const std::string& word) {
    return word != "sudo" && word != "env" && !word.starts_with('-') && !text::contains(word, "=");
  });
  return program != words.end() && is_daemon_client(base_name(*program));
}

}  // namespace

CommandWatch::CommandWatch(const std::string& program, const std::vector<std::string>& words)
    : was_running_(false) {
  if (begins_with_daemon_client(words)) processes_.note_daemon_use();
  if (os::get_env_flag("GWATT_SHARE_METRICS").value_or(true)) {
    std::string name = os::get_env("GWATT_JOB").value_or("");
    const bool is_made_up = name.empty() || name.ends_with(made_up_suffix);
    if (is_made_up) name = made_up_job_name(program);
    job_name_ = name;
    try {
      auto job = metrics::JobWatch::for_run(name, is_made_up);
      job_directory_ = job->directory_name();
      jobs_[job_directory_] = std::move(job);
    } catch (const std::runtime_error& error) {
      problem_ = "No counters or sections: " + metrics::runtime_path() + " cannot be used (" +
                 error.what() + "). GWATT_RUNTIME_DIR names another directory";
    }
  }
}

std::vector<std::string> CommandWatch::variables(const std::vector<Gpu>& gpus) const {
  constexpr std::size_t max_neighbours = 1000;
  metrics::RunVariable run{metrics::own_process_id(), job_directory_};
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) {
      if (run.preexisting_pids.size() < max_neighbours)
        run.preexisting_pids.push_back(pid_of(process));
    }
  }
  std::vector<std::string> assignments{run.assignment()};
  if (!job_name_.empty()) assignments.push_back("GWATT_JOB=" + job_name_);
  return assignments;
}

CommandWatch::CommandWatch(unsigned pid) : processes_(pid), was_running_(true) {}

Progress CommandWatch::progress() {
  // In this order, a child that is reaped meanwhile is missed for a tick rather than counted twice.
  const double reaped = was_running_ ? 0 : cpu_seconds_of_reaped_children();
  const ProcessTree::HostUsage usage = processes_.tree().update();
  cpu_time_ = std::max(cpu_time_, reaped + usage.cpu_seconds);
  Progress progress{0, rounded(cpu_time_, 1000), usage.ram_used, usage.busiest_cpu_util, {}, {}};
  for (const auto& [name, total] : totals_)
    progress.counters.push_back({name, total, static_cast<double>(workers_[name])});
  progress.counts_are_lost = has_lost_counts_ =
      has_lost_counts_ ||
      std::ranges::any_of(jobs_, [](const auto& entry) { return entry.second->has_lost_counts(); });
  if (search_ration_.is_due()) search_ration_.run([&] { find_jobs(); });
  return progress;
}

bool CommandWatch::is_outsider(const metrics::ProcessId& process) {
  constexpr std::size_t max_remembered = 4096;
  const std::pair key{process.pid, process.start_ticks};
  if (outsiders_.contains(key) || processes_.is_older(static_cast<double>(process.start_ticks)))
    return true;
  // One that came and went unseen is taken for the command's.
  if (processes_.has(static_cast<unsigned>(process.pid)) ||
      metrics::liveness_of(process) != metrics::Liveness::running) {
    return false;
  }
  if (outsiders_.size() == max_remembered) outsiders_.erase(outsiders_.begin());
  outsiders_.insert(key);
  return true;
}

// A command may be in another job too, as after `env -i`.
void CommandWatch::find_jobs() {
  // One that had finished by the last search has been read to its end since.
  const std::set<std::string> finished = std::exchange(finished_jobs_, {});
  std::erase_if(jobs_, [&](const auto& entry) {
    const auto& [directory, job] = entry;
    if (directory == job_directory_ || job->may_have_workers()) return false;
    const bool is_over = finished.contains(directory);
    if (is_over) seats_.erase(directory);
    if (!is_over) finished_jobs_.insert(directory);
    return is_over;
  });
  const auto is_member = [&](unsigned pid) { return processes_.tree().has(pid); };
  for (const std::string& directory : metrics::JobWatch::find(is_member)) {
    if (jobs_.contains(directory) || jobs_.size() == most_jobs) continue;
    try {
      jobs_.emplace(directory,
                    std::make_unique<metrics::JobWatch>(
                        directory, [this](const auto& one) { return is_outsider(one); }));
    } catch (const metrics::BadFile&) {  // NOLINT(bugprone-empty-catch): it has just ended.
    }
  }
}

std::vector<CounterGrowth> CommandWatch::take_growth() {
  std::map<std::pair<std::string, std::string>, double> amounts;
  for (const auto& [directory, job] : jobs_) {
    for (const metrics::CounterIncrement& gain : job->take_increments()) {
      if (totals_.size() == most_watched_counters && !totals_.contains(gain.name)) continue;
      if (gain.labels.empty()) totals_[gain.name] += gain.amount;
      if (gain.amount <= 0) continue;
      amounts[{gain.name, gain.labels}] += gain.amount;
      std::set<std::size_t>& seats = seats_[directory][gain.name];
      seats.insert(gain.worker_slot);
      workers_[gain.name] = std::max(workers_[gain.name], seats.size());
    }
  }
  std::vector<CounterGrowth> growth;
  std::size_t series = 0;
  for (const auto& [key, amount] : amounts) {
    if (key.second.empty() || ++series <= most_watched_series)
      growth.push_back({key.first, key.second, amount});
  }
  return growth;
}

std::vector<metrics::JobWatch::SectionBoundary> CommandWatch::take_section_edges() {
  std::vector<metrics::JobWatch::SectionBoundary> edges;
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

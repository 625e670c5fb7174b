// The counters and sections that one job's processes share through the metrics library.
#include <unistd.h>

#include "lib/metrics/launch.hpp"
#include "lib/model/error.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "lib/os/environment.hpp"
#include "lib/sources/system_root.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/progress/counter_source.hpp"
#include "pipeline/progress/shared_gauges.hpp"

namespace gwatt::app {
namespace {

constexpr std::string_view generated_suffix = "@run";
constexpr std::size_t max_jobs = 256;
// One more than a summary keeps, so that the summary can say that it has left some out.
constexpr std::size_t max_watched_counters = 101, max_watched_series = 101;

// The time tells containers apart, whose PIDs are often equal.
std::string generate_job_name(const std::string& program) {
  const auto microseconds = os::Clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const std::string name(text::utf8_prefix(base_name(program), 64));
  return name + "-" + std::to_string(getpid()) + "-" +
         std::to_string(microseconds % 1'000'000).append(generated_suffix);
}

class OneJobMetrics : public CounterSource {
 public:
  OneJobMetrics(JobProcesses& processes, const std::optional<std::string>& program)
      : processes_(processes) {
    if (!program || !os::get_env_flag("GWATT_SHARE_METRICS").value_or(true)) return;
    job_name_ = os::get_env("GWATT_JOB").value_or("");
    const bool is_generated = job_name_.empty() || job_name_.ends_with(generated_suffix);
    if (is_generated) job_name_ = generate_job_name(*program);
    try {
      auto job = metrics::JobWatch::for_run(job_name_, is_generated);
      job_directory_ = job->directory_name();
      jobs_[job_directory_] = std::move(job);
    } catch (const std::runtime_error& error) {
      problems_.push_back("No counters or sections: " + metrics::runtime_path() +
                          " cannot be used (" + error.what() +
                          "). GWATT_RUNTIME_DIR names another directory");
    }
  }

  std::vector<JobCounters> read() override {
    std::map<std::pair<std::string, std::string>, double> amounts;
    for (const auto& [directory, job] : jobs_) {
      for (const metrics::CounterIncrement& increment : job->take_increments()) {
        if (totals_.size() == max_watched_counters && !totals_.contains(increment.name)) continue;
        if (increment.labels.empty()) totals_[increment.name] += increment.amount;
        if (increment.amount <= 0) continue;
        amounts[{increment.name, increment.labels}] += increment.amount;
        std::set<std::size_t>& slots = counting_slots_[directory][increment.name];
        slots.insert(increment.worker_slot);
        workers_[increment.name] = std::max(workers_[increment.name], slots.size());
      }
    }
    std::vector<JobCounters> read(1);
    for (const auto& [name, total] : totals_)
      read[0].counters.push_back({name, total, static_cast<double>(workers_[name])});
    std::size_t series = 0;
    for (const auto& [key, amount] : amounts) {
      if (key.second.empty() || ++series <= max_watched_series)
        read[0].growth.push_back({key.first, key.second, amount});
    }
    read[0].gauges = gauges_;
    return read;
  }

  [[nodiscard]] std::vector<std::string> problems() const override {
    std::vector<std::string> all = problems_;
    for (const auto& [directory, job] : jobs_) append_all(all, job->problems());
    return all;
  }

  [[nodiscard]] bool has_lost_counts() const override {
    return std::ranges::any_of(jobs_,
                               [](const auto& entry) { return entry.second->has_lost_counts(); });
  }

  [[nodiscard]] std::vector<std::string> variables(const std::vector<Gpu>& gpus) const override {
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

  // The workers of one repeat are not added to those of the next.
  void note_start() override {
    counting_slots_.clear();
    workers_.clear();
  }

  void search() override {
    if (search_limiter_.is_due()) search_limiter_.run([&] { find_jobs(); });
    if (gauge_limiter_.is_due()) gauge_limiter_.run_cpu_bound([&] { read_gauges(); });
  }

  std::vector<LiveSectionEdge> take_section_edges() override {
    std::vector<LiveSectionEdge> edges;
    for (const auto& [directory, job] : jobs_) append_all(edges, job->take_edges());
    return edges;
  }

 private:
  bool is_foreign_worker(const metrics::ProcessId& process) {
    constexpr std::size_t max_remembered = 4096;
    const std::pair key{process.pid, process.start_ticks};
    if (foreign_workers_.contains(key) ||
        processes_.is_older(static_cast<double>(process.start_ticks)))
      return true;
    // A process that came and went unseen is taken to be the command's.
    if (processes_.has(static_cast<unsigned>(process.pid)) ||
        metrics::liveness_of(process) != metrics::Liveness::running) {
      return false;
    }
    if (foreign_workers_.size() == max_remembered) foreign_workers_.erase(foreign_workers_.begin());
    foreign_workers_.insert(key);
    return true;
  }

  void read_gauges() {
    constexpr std::size_t max_gauge_rows = 256;
    gauges_.clear();
    std::vector<std::string> directories;
    for (const auto& [directory, job] : jobs_) {
      if (job->may_have_workers()) directories.push_back(directory);
    }
    if (directories.empty()) return;
    metrics::AllJobMetrics all;
    try {
      all = metrics::read_jobs(metrics::runtime_path(), {.only_directories = directories});
    } catch (const Error&) {
      return;  // The jobs' watches report an unusable directory.
    }
    for (const metrics::JobMetrics& job : all.jobs) {
      for (const auto& [name, table] : job.tables) {
        if (metrics::is_cumulative(table.definition().kind)) continue;
        for (const metrics::SeriesRow& row : table.rows()) {
          if (gauges_.size() == max_gauge_rows) return;
          GaugeReading gauge = gauge_of(job, table.definition(), row);
          if (gauge.pid == 0 || processes_.tree().has(gauge.pid))
            gauges_.push_back(std::move(gauge));
        }
      }
    }
  }

  // A command may be in another job too, as after `env -i`.
  void find_jobs() {
    // A job that had finished by the last search has been read to its end since.
    const std::set<std::string> finished = std::exchange(finished_jobs_, {});
    std::erase_if(jobs_, [&](const auto& entry) {
      const auto& [directory, job] = entry;
      if (directory == job_directory_ || job->may_have_workers()) return false;
      const bool is_over = finished.contains(directory);
      if (is_over) counting_slots_.erase(directory);
      if (!is_over) finished_jobs_.insert(directory);
      return is_over;
    });
    const auto is_member = [&](unsigned pid) { return processes_.tree().has(pid); };
    for (const std::string& directory : metrics::JobWatch::find(is_member)) {
      if (jobs_.contains(directory) || jobs_.size() == max_jobs) continue;
      try {
        jobs_.emplace(directory,
                      std::make_unique<metrics::JobWatch>(
                          directory, [this](const auto& one) { return is_foreign_worker(one); }));
      } catch (const metrics::BadFile&) {  // NOLINT(bugprone-empty-catch): it has just ended.
      }
    }
  }

  JobProcesses& processes_;
  std::string job_name_, job_directory_;  ///< Empty where metrics are not shared.
  std::vector<std::string> problems_;
  std::map<std::string, std::unique_ptr<metrics::JobWatch>> jobs_;  ///< By directory.
  std::set<std::string> finished_jobs_;  ///< They had no worker at the last search.
  std::set<std::pair<std::uint64_t, std::uint64_t>> foreign_workers_;  ///< PIDs, and their starts.
  os::DutyCycleLimiter search_limiter_{500}, gauge_limiter_{1000};
  std::vector<GaugeReading> gauges_;
  std::map<std::string, double> totals_;
  /// For each job, the worker slots that have added to each counter.
  std::map<std::string, std::map<std::string, std::set<std::size_t>>> counting_slots_;
  std::map<std::string, std::size_t> workers_;  ///< Of each counter, the most in any one job.
};

}  // namespace

std::unique_ptr<CounterSource> one_job_metrics(JobProcesses& job,
                                               const std::optional<std::string>& program) {
  return std::make_unique<OneJobMetrics>(job, program);
}

}  // namespace gwatt::app

// The counters and gauges of every running job of the metrics library that this user may read.
#include <numeric>

#include "lib/metrics/jobs.hpp"
#include "lib/metrics/launch.hpp"
#include "lib/model/error.hpp"
#include "pipeline/progress/counter_source.hpp"
#include "pipeline/progress/shared_gauges.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_counters = 100, max_gauges = 200;

// Counters and samplers are summed over their labels.
void add_metric(const metrics::JobMetrics& job, const metrics::MetricTable& table,
                JobCounters& program) {
  const metrics::MetricDefinition& definition = table.definition();
  const bool is_counter = definition.kind == metrics::MetricKind::counter;
  double count = 0;
  double total = 0;
  for (const metrics::SeriesRow& row : table.rows()) {
    if (metrics::is_cumulative(definition.kind)) {
      count = std::accumulate(
          row.totals.begin(), row.totals.end() - (is_counter ? 0 : 1), count,
          [](double so_far, metrics::Word64 word) { return so_far + static_cast<double>(word); });
      total += metrics::as_double(row.totals.back());
    } else if (program.gauges.size() < max_gauges) {
      program.gauges.push_back(gauge_of(job, definition, row));
    }
  }
  if (is_counter && program.counters.size() < max_counters) {
    const auto workers = job.workers_by_counter.find(definition.name);
    program.counters.push_back(
        {definition.name, count,
         workers != job.workers_by_counter.end() ? static_cast<double>(workers->second) : 0});
  }
  if (definition.kind == metrics::MetricKind::sampler && program.gauges.size() < max_gauges) {
    program.gauges.push_back({definition.name + " count", count});
    program.gauges.push_back(
        {definition.name + " mean", count > 0 ? Value(total / count) : Value()});
  }
}

// A job's PIDs are its workers' and, after those, their parents'.
std::vector<JobCounters> read_programs() {
  std::vector<JobCounters> programs;
  std::vector<std::pair<std::size_t, unsigned>> parents;
  std::set<unsigned> workers;
  for (const metrics::JobMetrics& job : metrics::read_jobs(metrics::runtime_path()).jobs) {
    JobCounters& program = programs.emplace_back();
    program.id = std::to_string(job.user) + " " + job.name;
    program.name = job.name;
    for (const auto& [slot, worker] : job.workers) {
      const auto pid = static_cast<unsigned>(worker.process.pid);
      // A worker reports its own PID, which is trusted only if the process is the same user's.
      if (metrics::liveness_of(worker.process) != metrics::Liveness::running ||
          owner_of_process(pid) != job.user)
        continue;
      program.pids.push_back(pid);
      workers.insert(pid);
      const auto stat = read_stat(pid);
      if (stat && owner_of_process(stat->parent) == job.user)
        parents.emplace_back(programs.size() - 1, stat->parent);
    }
    for (const auto& [name, table] : job.tables) add_metric(job, table, program);
  }
  // A DataLoader's workers may be the only ones that count.
  for (const auto& [position, parent] : parents) {
    if (workers.insert(parent).second) programs[position].pids.push_back(parent);
  }
  return programs;
}

class AllJobsMetrics : public CounterSource {
 public:
  std::vector<JobCounters> read() override {
    problems_.clear();
    try {
      return read_programs();
    } catch (const Error& error) {
      problems_.push_back(std::string("No programs' counters: ") + error.what());
      return {};
    }
  }

  [[nodiscard]] std::vector<std::string> problems() const override { return problems_; }

 private:
  std::vector<std::string> problems_;
};

}  // namespace

std::unique_ptr<CounterSource> all_jobs_metrics() { return std::make_unique<AllJobsMetrics>(); }

}  // namespace gwatt::app

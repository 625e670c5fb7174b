// Where jobs' own counts of their work come from. To add a source, derive from CounterSource and
// name it in `automatic_counter_sources`.
#pragma once

#include "lib/metrics/job_watch.hpp"
#include "lib/owners/job_processes.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// How the user wants a run's progress to be read.
struct ProgressOptions {
  bool uses_hooks = true;
  bool reads_nvtx = false;
  std::vector<std::string> scrape_urls = {};
};

/// Whose counters are wanted.
struct CounterScope {
  /// This is one job's processes for `run`, or null for every job that the user may see.
  JobProcesses* job = nullptr;
  /// Names the job's program, if gwatt is about to start it.
  std::optional<std::string> program = {};
  ProgressOptions options = {};
  std::vector<std::string> words = {};  ///< This is the command line of that program.
  std::optional<uid_t> only_user = {};  ///< If this is set, other users' jobs are left out.
};

/// A SectionEdge, with its time on the monotonic clock.
using LiveSectionEdge = metrics::JobWatch::SectionBoundary;

/// A CounterSource is for one thread at a time. Only `read` is required.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  /// `top` calls it about once a second, and `run` up to twenty times.
  virtual std::vector<JobCounters> read() = 0;

  /// Returns sentences for the user on what makes the counters or the sections incomplete.
  [[nodiscard]] virtual std::vector<std::string> problems() const { return {}; }

  /// Returns whether counts have gone missing, so that the totals are too low.
  [[nodiscard]] virtual bool has_lost_counts() const { return false; }

  /// Returns NAME=VALUE entries for the job's environment. `gpus` were read before its command
  /// starts.
  [[nodiscard]] virtual std::vector<std::string> variables(const std::vector<Gpu>& /*gpus*/) const {
    return {};
  }

  /// This is called before each repeat of the job's command.
  virtual void note_start() {}

  /// This is called just before the job's start is noted, and just after its end. It is the only
  /// function that may wait, for a second or two, so that the next `read` is up to date.
  virtual void catch_up(bool /*has_ended*/) {}

  /// This is called once a tick, after the job's processes have been listed anew.
  virtual void search() {}

  /// Returns the beginnings and ends of the job's sections since the last call.
  virtual std::vector<LiveSectionEdge> take_section_edges() { return {}; }

  /// Returns whether its sections are long phases, whose edges `read` has already found.
  [[nodiscard]] virtual bool has_trainer_sections() const { return false; }
};

using CounterSources = std::vector<std::unique_ptr<CounterSource>>;

// These two read what programs share through gwatt's metrics library.
std::unique_ptr<CounterSource> all_jobs_metrics();
std::unique_ptr<CounterSource> one_job_metrics(JobProcesses& job,
                                               const std::optional<std::string>& program);

/// Reads what the hook in a job's Python has counted.
std::unique_ptr<CounterSource> python_hook(const CounterScope& scope);
/// Asks inference servers for their Prometheus metrics.
std::unique_ptr<CounterSource> inference_servers(const CounterScope& scope);

/// Returns the sources that need no change to a job.
inline CounterSources automatic_counter_sources(const CounterScope& scope) {
  CounterSources sources;
  sources.push_back(python_hook(scope));
  sources.push_back(inference_servers(scope));
  return sources;
}

inline CounterSources counter_sources(const CounterScope& scope) {
  CounterSources sources;
  sources.push_back(scope.job != nullptr ? one_job_metrics(*scope.job, scope.program)
                                         : all_jobs_metrics());
  append_all(sources, automatic_counter_sources(scope));
  return sources;
}

/// Calls a function of each source, and joins the lists that it returns.
template <class Function, class... Arguments>
auto collect_from_sources(const CounterSources& sources, Function function,
                          const Arguments&... arguments) {
  std::invoke_result_t<Function, CounterSource&, const Arguments&...> all;
  for (const auto& source : sources) append_all(all, std::invoke(function, *source, arguments...));
  return all;
}

/// Searches and reads, for a caller that does each once a tick.
inline std::vector<JobCounters> read_all_jobs(const CounterSources& sources) {
  for (const auto& source : sources) source->search();
  return collect_from_sources(sources, &CounterSource::read);
}

}  // namespace gwatt::app

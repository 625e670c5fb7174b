// Where jobs' own counts of their work come from. To add a source, derive from CounterSource and
// name it in `counter_sources`.
#pragma once

#include "lib/metrics/job_watch.hpp"
#include "lib/owners/job_processes.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Whose counters are wanted.
struct CounterScope {
  JobProcesses* job = nullptr;  ///< One job's, for `run`; null for all that the user may see.
  std::optional<std::string> program = {};  ///< The job's program, if gwatt is about to start it.
};

/// A SectionEdge, with its time on the monotonic clock.
using LiveSectionEdge = metrics::JobWatch::SectionBoundary;

/// For one thread at a time. Only `read` is needed; the rest serve a source that follows one job.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  /// `top` calls it about once a second, and `run` twenty times.
  virtual std::vector<JobCounters> read() = 0;

  /// What makes the counters or the sections incomplete, as sentences for the user.
  [[nodiscard]] virtual std::vector<std::string> problems() const { return {}; }

  /// Whether counts have gone missing, so that the totals are too low.
  [[nodiscard]] virtual bool has_lost_counts() const { return false; }

  /// NAME=VALUE entries for the environment of the job's command. `gpus` are from before it starts.
  [[nodiscard]] virtual std::vector<std::string> variables(const std::vector<Gpu>& /*gpus*/) const {
    return {};
  }

  /// Called before each repeat of the job's command.
  virtual void note_start() {}

  /// Called once a tick, after the job's processes have been listed anew.
  virtual void search() {}

  /// The beginnings and ends of the job's sections since the last call.
  virtual std::vector<LiveSectionEdge> take_section_edges() { return {}; }
};

using CounterSources = std::vector<std::unique_ptr<CounterSource>>;

// These two read what programs share through gwatt's metrics library.
std::unique_ptr<CounterSource> all_jobs_metrics();
std::unique_ptr<CounterSource> one_job_metrics(JobProcesses& job,
                                               const std::optional<std::string>& program);

inline CounterSources counter_sources(const CounterScope& scope) {
  CounterSources sources;
  sources.push_back(scope.job != nullptr ? one_job_metrics(*scope.job, scope.program)
                                         : all_jobs_metrics());
  return sources;
}

/// The lists that a function of each source gives, as one.
template <class Function, class... Arguments>
auto from_all(const CounterSources& sources, Function function, const Arguments&... arguments) {
  std::invoke_result_t<Function, CounterSource&, const Arguments&...> all;
  for (const auto& source : sources) append_all(all, std::invoke(function, *source, arguments...));
  return all;
}

}  // namespace gwatt::app

// What a job or its user hands to gwatt: metrics, the hook's files, traces and summaries.
#include "features/compare/comparison_views.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/trace/profiler_trace.hpp"
#include "pipeline/progress/hook/hook_directory.hpp"
#include "pipeline/progress/servers/server_counts.hpp"
#include "targets.hpp"

namespace gwatt::fuzz {

bool exposition(std::string_view input) {
  ServerCounts counts(true);
  counts.assume_start_at_zero();
  for (const std::string_view text : {input, input.substr(0, input.size() / 2), input}) {
    counts.add(text);
    JobCounters read;
    counts.take(read);
    for (const CounterGrowth& growth : read.growth)
      require(std::isfinite(growth.amount) && growth.amount >= 0, "a counter only grows",
              growth.name);
  }
  return counts.has_counters();
}

bool hook_file(std::string_view input) {
  const std::optional<HookFile> file = HookFile::parse(input);
  if (!file) return false;
  for (const auto& [id, total] : file->totals) require(total >= 0, "a total is a count", id.name);
  for (const HookFile::PhaseChange& change : file->newest_changes)
    require(change.phase <= trainer_sections.size(), "a phase has a name");
  return true;
}

bool profiler_trace(std::string_view input) {
  try {
    std::string copy;
    int insertions = 0;
    const ProfilerTrace trace = ProfilerTrace::scan(scratch_file("trace", input));
    trace.copy([&](std::string_view text) { copy += text; }, [&] { ++insertions; });
    require(insertions == 1 && copy.at(trace.events_end) == ']',
            "events are added once, at the end of a list");
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool stored_summary(std::string_view input) {
  try {
    const RunFigures run = RunFigures::from_summary(JsonLine().parse(text::trim(input)));
    const Comparison comparison = compare_runs(run, run, 0);
    require(std::ranges::none_of(comparison.figures, &ComparedFigure::is_regression),
            "no run is worse than itself");
    require_json(comparison_json(comparison) + "\n");
    require_printable(comparison_text(comparison, {}) + comparison_markdown(comparison));
    return true;
  } catch (const BadLine&) {
    return false;
  }
}

}  // namespace gwatt::fuzz

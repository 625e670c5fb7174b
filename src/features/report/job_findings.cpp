#include "features/report/job_findings.hpp"

#include "lib/text/quantities.hpp"
#include "pipeline/progress/counter_names.hpp"

namespace gwatt::app {
namespace {

constexpr double min_start_up_seconds = 3;

Finding hang_finding(const Hang& hang, double origin) {
  const char* const advice =
      hang.differing.empty()
          ? "Its kernels are probably waiting for another rank, perhaps on another node. See where "
            "each rank stands with `py-spy dump`, and set NCCL_DEBUG=WARN."
          : "The others are probably waiting for the rank on the GPU that differs. Read that "
            "rank's log, and see where it stands with `py-spy dump`.";
  return {"hang",
          (hang.differing.empty() ? hang.waiting : hang.differing).front(),
          hang.has_resumed ? "The job stood still" : "The job hung",
          hang.in_words(),
          advice,
          std::max(hang.since - origin, 0.0)};
}

std::optional<Finding> start_up_finding(const Summary& summary) {
  const auto* const section = find_by(summary.sections, start_up_section, &SectionSummary::name);
  const auto* const steps = find_by(summary.counters, "steps", &RunCounter::name);
  if (section == nullptr || steps == nullptr || !is_from_hook(steps->source)) return std::nullopt;
  // A single step cannot be told from the start-up before it.
  if (steps->total.number_or(0) < 2 * section->count) return std::nullopt;
  const double all = summary.measurement.duration.number_or(0);
  const double seconds = section->measurement.duration.number_or(0);
  const double first_steps = steps->is_timed ? section->count / steps->rate.number_or(HUGE_VAL) : 0;
  if (seconds - first_steps < std::max(all / 2, min_start_up_seconds * section->count))
    return std::nullopt;
  const auto joules = section->measurement.job.energy.number();
  return Finding{"slow_start", std::nullopt, "Mostly start-up",
                 "Until the first step was done, it took " + text::duration(seconds) +
                     ", which is " + text::percent(seconds / all) + " of the run" +
                     (joules ? ", and " + text::with_si_prefix(*joules, "J") : "") + ".",
                 "Judge a longer run by the energy per step. To start sooner, cache what is "
                 "downloaded, prepared or compiled."};
}

}  // namespace

void add_job_findings(const std::optional<Hang>& hang, double origin, Summary& summary) {
  std::vector<Finding>& findings = summary.findings;
  if (hang) {
    // A GPU's fault is often the cause of a hang, and so comes first.
    const auto after_faults = std::ranges::find_if(findings, [](const Finding& finding) {
      return finding.id != "xid" && !finding.id.starts_with("gpu_");
    });
    findings.insert(after_faults, hang_finding(*hang, origin));
  }
  if (auto finding = start_up_finding(summary)) findings.push_back(std::move(*finding));
}

}  // namespace gwatt::app

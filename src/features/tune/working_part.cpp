#include "features/tune/working_part.hpp"

#include <algorithm>

#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/progress/counter_rate.hpp"

namespace gwatt::app {
namespace {

struct PartCandidate {
  WorkingPart part;
  double seconds = 0;
  double watts = 0;  ///< The job's on its GPUs.
};

bool is_named_like_setup(const std::string& name) {
  const std::string lower = text::lower(name);
  return std::ranges::any_of(
             std::array{"load", "init", "setup", "import", "warm", "compil", "prepar"},
             [&](const char* word) { return text::contains(lower, word); }) &&
         !text::contains(lower, "workload");
}

std::vector<PartCandidate> counters_in(const Summary& summary) {
  std::vector<PartCandidate> candidates;
  for (const CounterSummary& counter : summary.counters) {
    const double total = counter.total.number_or(0);
    const double rate = counter.rate.number_or(0);
    if (!counter.is_timed || total <= 0 || rate <= 0) continue;
    candidates.push_back({{WorkingPart::Kind::counter, counter.name, total},
                          total / rate,
                          counter.energy.energy.number_or(0) * rate});
  }
  return candidates;
}

std::vector<PartCandidate> sections_in(const Summary& summary) {
  std::vector<PartCandidate> candidates;
  candidates.reserve(summary.sections.size());
  for (const SectionSummary& section : summary.sections) {
    candidates.push_back({{WorkingPart::Kind::section, section.name},
                          section.measurement.duration.number_or(0),
                          section.measurement.mean_power().number_or(0)});
  }
  return candidates;
}

// The longest of those whose power is near the highest, and a counter if there is one. A mere
// moment sets no standard.
std::optional<WorkingPart> busiest_of(std::vector<PartCandidate> candidates) {
  std::erase_if(candidates, [](const PartCandidate& one) {
    return is_named_like_setup(one.part.name) ||
           (one.part.kind == WorkingPart::Kind::counter && counts_time(one.part.name));
  });
  if (candidates.empty()) return std::nullopt;
  const double longest = std::ranges::max(candidates, {}, &PartCandidate::seconds).seconds;
  std::erase_if(candidates, [&](const PartCandidate& one) { return one.seconds < longest / 20; });
  const double highest = std::ranges::max(candidates, {}, &PartCandidate::watts).watts;
  std::erase_if(candidates, [&](const PartCandidate& one) { return one.watts < 0.85 * highest; });
  const auto rank = [](const PartCandidate& one) {
    return std::pair(one.part.kind == WorkingPart::Kind::counter, one.seconds);
  };
  return std::ranges::max(candidates, {}, rank).part;
}

}  // namespace

WorkingPart WorkingPart::find(const Summary& summary) {
  std::vector<PartCandidate> candidates = counters_in(summary);
  append_all(candidates, sections_in(summary));
  return busiest_of(std::move(candidates)).value_or(WorkingPart());
}

WorkingPart WorkingPart::named(const std::string& name, const Summary& summary) {
  std::vector<PartCandidate> candidates = counters_in(summary);
  append_all(candidates, sections_in(summary));
  candidates.push_back({{Kind::run, "run"}});
  std::vector<std::string> names;
  for (const PartCandidate& one : candidates) {
    if (one.part.name == name) return one.part;
    names.push_back(one.part.name);
  }
  throw Error(Failure::usage,
              "the command has no section '" + name +
                  "', nor a counter of that name that moves. --part takes one of these:",
              std::move(names));
}

WorkingPart::Cost WorkingPart::cost_in(const Summary& summary) const {
  const auto cost_of = [](const energy::Measurement& measurement) {
    return Cost{measurement.duration, measurement.widest()};
  };
  if (kind == Kind::run) return cost_of(summary.measurement);
  if (kind == Kind::section) {
    const auto section = std::ranges::find(summary.sections, name, &SectionSummary::name);
    return section != summary.sections.end() ? cost_of(section->measurement) : Cost();
  }
  const auto counter = std::ranges::find(summary.counters, name, &RunCounter::name);
  if (counter == summary.counters.end() || !counter->is_timed) return {};
  const auto for_all = [&](const Value& each) { return rounded(scaled(each, units), 1e6); };
  return {for_all(per(1.0, counter->rate.number_or(0))),
          {for_all(counter->widest.energy), for_all(counter->widest.error)}};
}

std::string WorkingPart::in_words() const {
  if (kind == Kind::run) return "the whole command";
  return kind == Kind::section ? "the section " + name : "the time in which " + name + " moved";
}

}  // namespace gwatt::app

#include "features/tune/working_part.hpp"

#include "lib/model/error.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/progress/counter_rate.hpp"

namespace gwatt::app {
namespace {

struct PartCandidate {
  WorkingPart part;
  double seconds = 0;
  double watts = 0;  ///< This is the job's mean power on its GPUs.
};

bool is_named_like_setup(const std::string& name) {
  const std::string lower = text::lower(name);
  return std::ranges::any_of(
             std::array{"load", "init", "setup", "import", "warm", "compil", "prepar", "start-up"},
             [&](const char* word) { return text::contains(lower, word); }) &&
         !text::contains(lower, "workload");
}

// Returns the counters that moved, and then the sections.
std::vector<PartCandidate> parts_of(const Summary& summary) {
  std::vector<PartCandidate> candidates;
  for (const CounterSummary& counter : summary.counters) {
    const double total = counter.total.number_or(0);
    const double rate = counter.rate.number_or(0);
    if (!counter.is_timed || total <= 0 || rate <= 0) continue;
    candidates.push_back({{WorkingPart::Kind::counter, counter.name, total},
                          total / rate,
                          counter.energy.energy.number_or(0) * rate});
  }
  for (const SectionSummary& section : summary.sections) {
    candidates.push_back({{WorkingPart::Kind::section, section.name},
                          section.measurement.duration.number_or(0),
                          section.measurement.mean_power().number_or(0)});
  }
  return candidates;
}

// Returns the longest of the parts whose power is near the highest, and prefers a counter. Very
// short parts are ignored.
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
  return busiest_of(parts_of(summary)).value_or(WorkingPart());
}

WorkingPart WorkingPart::named(const std::string& name, const Summary& summary) {
  std::vector<PartCandidate> candidates = parts_of(summary);
  candidates.push_back({{Kind::run, "run"}});
  const auto name_of_part = [](const PartCandidate& one) { return one.part.name; };
  if (const auto* const found = find_by(candidates, name, name_of_part)) return found->part;
  throw Error(Failure::usage,
              "the command has no section '" + name +
                  "', nor a counter of that name that moves. --part takes one of these:",
              mapped(candidates, name_of_part));
}

WorkingPart::Cost WorkingPart::cost_in(const Summary& summary) const {
  const auto cost_of = [](const energy::Measurement& measurement) {
    return Cost{measurement.duration, measurement.widest()};
  };
  if (kind == Kind::run) return cost_of(summary.measurement);
  if (kind == Kind::section) {
    const auto section = find_by(summary.sections, name, &SectionSummary::name);
    return section != nullptr ? cost_of(section->measurement) : Cost();
  }
  const auto counter = find_by(summary.counters, name, &RunCounter::name);
  if (counter == nullptr || !counter->is_timed) return {};
  const auto for_all = [&](const Value& each) { return rounded(scaled(each, units), 1e6); };
  return {for_all(per(1.0, counter->rate.number_or(0))),
          {for_all(counter->widest.energy), for_all(counter->widest.error)}};
}

std::string WorkingPart::in_words() const {
  if (kind == Kind::run) return "the whole command";
  return kind == Kind::section ? "the section " + name : "the time in which " + name + " moved";
}

}  // namespace gwatt::app

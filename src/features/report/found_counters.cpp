#include "features/report/found_counters.hpp"

namespace gwatt::app {
namespace {

CounterId id_of(const CounterSummary& counter) {
  return {counter.source.empty() ? counter.name : counter.name.substr(0, counter.name.find('\0')),
          counter.source};
}

template <class Counter>
void rename_all(std::vector<Counter>& counters, const std::map<std::string, std::string>& names) {
  std::erase_if(counters, [&](const Counter& counter) { return !names.contains(counter.name); });
  for (Counter& counter : counters) counter.name = names.at(counter.name);
  std::ranges::sort(counters, {}, [](const Counter& counter) {
    return std::pair(counter.source.empty() ? -1 : order_of_found_counter(counter.name),
                     counter.name);
  });
}

}  // namespace

void keep_steps_in_training(Summary& summary) {
  for (const RunCounter& counter : summary.counters) {
    if (counter.source != "transformers" && counter.source != "lightning") continue;
    for (SectionSummary& section : summary.sections) {
      if (!contains(trainer_sections, section.name)) continue;
      section.counts.erase(counter.name);
      // The trainer itself gives this section's edges, so they add no error.
      if (section.name == trainer_sections.front())
        section.counts[counter.name].amount = counter.total.number_or(0);
    }
  }
}

void name_counters(Summary& summary) {
  std::map<CounterId, double> moving_seconds;
  for (const RunCounter& counter : summary.counters)
    moving_seconds[id_of(counter)] = counter.moving;
  std::map<std::string, std::string> names;
  for (const auto& [id, shown] : shown_names(moving_seconds)) names[counter_key(id)] = shown;
  rename_all(summary.counters, names);
  for (SectionSummary& section : summary.sections) rename_all(section.counters, names);
  summary.timeline.rename_counters(names);
}

}  // namespace gwatt::app

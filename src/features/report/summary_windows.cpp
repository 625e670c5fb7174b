#include "features/report/summary_windows.hpp"

#include "lib/energy/attribution.hpp"

namespace gwatt::app {

void SummaryWindows::cancel_period(double begin) {
  auto [entry, end] = pending_.equal_range(begin);
  while (entry != end) {
    const auto* const edge = std::get_if<PeriodEdge>(&entry->second);
    entry = edge != nullptr && edge->begins ? pending_.erase(entry) : std::next(entry);
  }
}

void SummaryWindows::note_power_mode(double time, const Value& mode) {
  fill_if_absent(power_mode_, mode);
  if (mode.present() && std::exchange(newest_power_mode_, mode) != mode)
    defer(time, [this, mode] { power_mode_ = mode; });
}

void SummaryWindows::end_sections(double time) {
  defer(time, [this] {
    for (auto& [name, section] : sections_) section.depth = 0;
  });
}

void SummaryWindows::count_in_sections(double time, const std::string& counter,
                                       SectionCount count) {
  defer(time, [this, counter, count] {
    for (auto& [name, section] : sections_) {
      if (!section.begin) continue;
      SectionCount& own = section.counts[counter];
      own.resolution =
          std::lerp(own.resolution, count.resolution, count.amount / (own.amount + count.amount));
      own.amount += count.amount;
    }
  });
}

void SummaryWindows::count_at_edges(double since, double time, const std::string& counter,
                                    double amount) {
  defer(time, [this, since, time, counter, amount] {
    for (auto& [name, section] : sections_) {
      if (section.accumulator.last_end > since) section.counts[counter].at_end += amount;
      if (!section.begin || section.begin->time <= since) continue;
      SectionCount& own = section.counts[counter];
      own.at_begin += amount;
      if (own.amount == 0) own.resolution = time - since;
    }
  });
}

void SummaryWindows::exclude_others_gpus(energy::WindowAccumulator& accumulator,
                                         std::size_t period) const {
  const auto found = gpus_of_others_.find(period);
  accumulator.assign_to_others(found != gpus_of_others_.end() ? found->second : std::vector<int>());
}

// The last edge is cached, since many counters change at the same reading.
std::shared_ptr<const energy::WindowEdge> SummaryWindows::edge_at(double time) {
  if (!latest_edge_ || latest_edge_->time != time)
    latest_edge_ = std::make_shared<energy::WindowEdge>(sensors_->edge(time));
  return latest_edge_;
}

void SummaryWindows::settle_before(double time) {
  constexpr std::size_t max_pending_edges = 200'000;
  while (!pending_.empty() &&
         (pending_.begin()->first <= time || pending_.size() > max_pending_edges)) {
    const auto next = pending_.extract(pending_.begin());
    std::visit([&](const auto& edge) { apply(next.key(), edge); }, next.mapped());
  }
}

void SummaryWindows::apply(double time, const PeriodEdge& edge) {
  if (edge.begins == whole_run_.begin.has_value() || (edge.begins && time >= end_)) return;
  const energy::WindowEdge here = sensors_->edge(time);
  if (!whole_run_.begin) {
    if (!origin_) origin_ = time;
    whole_run_.begin = here;
    whole_run_.power_mode = power_mode_;
    is_in_run_ = edge.is_run;
    began_with_launch_ = edge.is_launch;
    ++period_count_;
    for (auto& [name, section] : sections_) {
      if (section.depth > 0) section.begin = here;
      if (section.count == 0) section.power_mode = power_mode_;
      section.count += section.depth;
    }
    return;
  }
  sensors_->add_window(whole_run_.accumulator, *whole_run_.begin, here);
  if (is_in_run_ && runs_.size() < max_runs) {
    energy::WindowAccumulator run;
    sensors_->add_window(run, *whole_run_.begin, here);
    gpus_of_others_[period_count_] = energy::gpus_of_others(sensors_->measure(run));
    exclude_others_gpus(run, period_count_);
    runs_.push_back({edge.exit_status, sensors_->measure(run), whole_run_.power_mode});
  }
  whole_run_.begin.reset();
  exclude_others_gpus(whole_run_.accumulator, period_count_);
  for (auto& [name, section] : sections_) {
    close(name, section, here);
    exclude_others_gpus(section.accumulator, period_count_);
  }
}

void SummaryWindows::apply(double time, const SectionEdge& edge) {
  auto found = sections_.find(edge.name);
  if (found == sections_.end()) {
    if (!edge.begins) return;
    // Sections that were over before the period began are dropped to make room.
    if (sections_.size() == max_sections && !origin_) {
      std::erase_if(sections_, [](const auto& entry) { return entry.second.depth == 0; });
    }
    if (sections_.size() == max_sections) {
      dropped_sections_ = dropped_sections_ || whole_run_.begin;
      return;
    }
    found = sections_.try_emplace(edge.name).first;
    found->second.order = ++names_seen_;
  }
  SectionState& section = found->second;
  section.depth = std::max(section.depth + (edge.begins ? 1 : -1), 0.0);
  if (!whole_run_.begin) return;
  if (section.count == 0) section.power_mode = power_mode_;
  if (edge.begins) ++section.count;
  if (edge.begins && !section.begin) section.begin = sensors_->edge(time);
  if (section.depth == 0 && section.begin) close(edge.name, section, sensors_->edge(time));
}

void SummaryWindows::close(const std::string& name, SectionState& section,
                           const energy::WindowEdge& end) {
  if (!section.begin) return;
  if (end.time >= section.begin->time) {
    sensors_->add_window(section.accumulator, *section.begin, end);
    const double origin = origin_.value_or(0);
    timeline_->add_section({name, section.begin->time - origin, end.time - origin});
  }
  section.begin.reset();
}

void SummaryWindows::finish(double time, Summary& summary) {
  settle_before(time);
  apply(time, PeriodEdge());
  summary.measurement = sensors_->measure(whole_run_.accumulator);
  summary.runs = std::move(runs_);
  std::map<std::size_t, SectionSummary> in_order;
  for (const auto& [name, section] : sections_) {
    if (section.count == 0) continue;
    in_order[section.order] = {
        name, section.count,     sensors_->measure(section.accumulator), section.counts,
        {},   section.power_mode};
  }
  for (auto& [order, section] : in_order) summary.sections.push_back(std::move(section));
  if (dropped_sections_) {
    summary.notes.push_back("Only the first " + std::to_string(max_sections) +
                            " names of sections are kept. Give repeated work one name");
  }
}

}  // namespace gwatt::app

#include "features/report/summary_windows.hpp"

#include <algorithm>

#include "lib/energy/attribution.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t most_waiting = 200'000;

}  // namespace

void SummaryWindows::open_period(double time, bool is_run) {
  waiting_.emplace(time, PeriodEdge{true, is_run, {}});
}

void SummaryWindows::close_period(double time, Value exit_status) {
  waiting_.emplace(time, PeriodEdge{false, false, std::move(exit_status)});
}

void SummaryWindows::cancel_period(double begin) {
  auto [entry, end] = waiting_.equal_range(begin);
  while (entry != end) {
    const auto* const edge = std::get_if<PeriodEdge>(&entry->second);
    entry = edge != nullptr && edge->begins ? waiting_.erase(entry) : std::next(entry);
  }
}

void SummaryWindows::add(const SectionEdge& edge) { waiting_.emplace(edge.time, edge); }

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
      if (section.account.last_end > since) section.counts[counter].at_end += amount;
      if (!section.begin || section.begin->time <= since) continue;
      SectionCount& own = section.counts[counter];
      own.at_begin += amount;
      if (own.amount == 0) own.resolution = time - since;
    }
  });
}

void SummaryWindows::settle_period(energy::WindowAccumulator& account, std::size_t period) const {
  const auto found = gpus_of_others_.find(period);
  account.assign_to_others(found != gpus_of_others_.end() ? found->second : std::vector<int>());
}

void SummaryWindows::defer(double time, std::function<void()> action) {
  waiting_.emplace(time, std::move(action));
}

// Many counters change at the same reading.
std::shared_ptr<const energy::WindowEdge> SummaryWindows::edge_at(double time) {
  if (!latest_edge_ || latest_edge_->time != time)
    latest_edge_ = std::make_shared<energy::WindowEdge>(ledger_->edge(time));
  return latest_edge_;
}

void SummaryWindows::settle_before(double time) {
  while (!waiting_.empty() && (waiting_.begin()->first <= time || waiting_.size() > most_waiting)) {
    const auto next = waiting_.extract(waiting_.begin());
    std::visit([&](const auto& edge) { apply(next.key(), edge); }, next.mapped());
  }
}

void SummaryWindows::apply(double time, const PeriodEdge& edge) {
  if (edge.begins == whole_.begin.has_value() || (edge.begins && time >= end_)) return;
  const energy::WindowEdge here = ledger_->edge(time);
  if (!whole_.begin) {
    if (!origin_) origin_ = time;
    whole_.begin = here;
    is_in_run_ = edge.is_run;
    ++period_count_;
    for (auto& [name, section] : sections_) {
      if (section.depth > 0) section.begin = here;
      section.count += section.depth;
    }
    return;
  }
  ledger_->add_window(whole_.account, *whole_.begin, here);
  if (is_in_run_ && runs_.size() < most_runs) {
    energy::WindowAccumulator run;
    ledger_->add_window(run, *whole_.begin, here);
    gpus_of_others_[period_count_] = energy::gpus_of_others(ledger_->measure(run));
    settle_period(run, period_count_);
    runs_.push_back({edge.exit_status, ledger_->measure(run)});
  }
  whole_.begin.reset();
  settle_period(whole_.account, period_count_);
  for (auto& [name, section] : sections_) {
    close(name, section, here);
    settle_period(section.account, period_count_);
  }
}

void SummaryWindows::apply(double time, const SectionEdge& edge) {
  auto found = sections_.find(edge.name);
  if (found == sections_.end()) {
    if (!edge.begins) return;
    // Those that were over before the period began make room.
    if (sections_.size() == most_sections && !origin_) {
      std::erase_if(sections_, [](const auto& entry) { return entry.second.depth == 0; });
    }
    if (sections_.size() == most_sections) {
      dropped_sections_ = dropped_sections_ || whole_.begin;
      return;
    }
    found = sections_.try_emplace(edge.name).first;
    found->second.order = ++names_seen_;
  }
  Track& section = found->second;
  section.depth = std::max(section.depth + (edge.begins ? 1 : -1), 0.0);
  if (!whole_.begin) return;
  if (edge.begins) ++section.count;
  if (edge.begins && !section.begin) section.begin = ledger_->edge(time);
  if (section.depth == 0 && section.begin) close(edge.name, section, ledger_->edge(time));
}

void SummaryWindows::close(const std::string& name, Track& section, const energy::WindowEdge& end) {
  if (!section.begin) return;
  if (end.time >= section.begin->time) {
    ledger_->add_window(section.account, *section.begin, end);
    const double origin = origin_.value_or(0);
    timeline_->add_section({name, section.begin->time - origin, end.time - origin});
  }
  section.begin.reset();
}

void SummaryWindows::finish(double time, Summary& summary) {
  settle_before(time);
  apply(time, PeriodEdge());
  summary.measurement = ledger_->measure(whole_.account);
  summary.runs = std::move(runs_);
  std::map<std::size_t, SectionSummary> in_order;
  for (const auto& [name, section] : sections_) {
    if (section.count == 0) continue;
    in_order[section.order] = {name, section.count, ledger_->measure(section.account),
                               section.counts};
  }
  for (auto& [order, section] : in_order) summary.sections.push_back(std::move(section));
  if (dropped_sections_) {
    summary.notes.push_back("Only the first " + std::to_string(most_sections) +
                            " names of sections are kept. Give repeated work one name");
  }
}

}  // namespace gwatt::app

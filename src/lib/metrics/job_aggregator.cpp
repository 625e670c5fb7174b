#include "lib/metrics/job_aggregator.hpp"

#include "lib/metrics/exposition.hpp"
#include "lib/text/prometheus.hpp"

namespace gwatt::metrics {

namespace {

constexpr std::size_t essential_row_count = 100;

SeriesRow as_overflow(SeriesRow row) {
  row.values.clear();
  row.sorted_labels.reset();
  row.labels = overflow_labels;
  row.is_overflow = true;
  return row;
}

SeriesRow of_worker(SeriesRow row, std::size_t worker_slot) {
  row.worker_slot = worker_slot;
  row.sorted_labels = text::joined_labels(row.identity(), worker_label(worker_slot));
  return row;
}

}  // namespace

JobAggregator::JobAggregator(uid_t user, std::string name, OutputBudget& budget) : budget_(budget) {
  job_.user = user;
  job_.name = std::move(name);
  text::append_label(name_as_label_, "gwatt_job", job_.name);
}

// A new row is charged for its memory and for the text that it will produce.
bool JobAggregator::try_to_add(MetricTable& table, const SeriesRow& row) {
  if (!table.has(row)) {
    constexpr std::size_t user_edge_and_value = 80;
    constexpr std::size_t escape_growth = 5;
    const std::size_t line =
        table.names().metric.size() + std::max(row.labels.size(), row.identity().size()) +
        name_as_label_.size() + user_edge_and_value + escape_growth * row.text.size();
    const std::size_t cost =
        row.memory_size() + line * (row.totals.size() > 1 ? row.totals.size() + 1 : 1);
    const bool is_essential = row.is_overflow || table.rows().size() < essential_row_count;
    if (!budget_.general.try_spend(cost) && !(is_essential && budget_.reserve.try_spend(cost))) {
      return false;
    }
  }
  table.add(row);
  return true;
}

bool JobAggregator::add_table(const MetricTable& table, std::size_t worker_slot,
                              WorkerPriority priority) {
  const MetricDefinition& definition = table.definition();
  MetricShape shape{table.names().metric, definition.kind, definition.edges};
  auto found = candidates_.find(shape);
  if (found == candidates_.end()) {
    const std::size_t cost = 1024 + 32 * metric_payload(definition).size();
    if (!budget_.general.try_spend(cost) && !budget_.reserve.try_spend(cost)) return false;
    found =
        candidates_.emplace(std::move(shape), CandidateTable{MetricTable(definition), {}}).first;
  }
  CandidateTable& target = found->second;
  if (priority > target.priority) {
    target.priority = priority;
    target.table.update_definition(definition);
  }
  bool is_whole = true;
  for (const SeriesRow& row : table.rows()) {
    if (!is_cumulative(definition.kind)) {
      is_whole = try_to_add(target.table, of_worker(row, worker_slot)) && is_whole;
    } else if (!try_to_add(target.table, row)) {
      is_whole = false;
      try_to_add(target.table, as_overflow(row));
    }
  }
  return is_whole;
}

void JobAggregator::add_worker(std::size_t worker_slot, bool is_alive,
                               const WorkerFileContents& contents) {
  const WorkerFileHeader& header = contents.header;
  if (is_alive) job_.workers[worker_slot] = {header.process, header.rank};
  std::string too_large;
  for (const MetricTable& table : contents.tables) {
    if (!is_alive && !is_cumulative(table.definition().kind)) continue;
    if (!add_table(table, worker_slot, {is_alive, header.process.start_ticks})) {
      too_large = table.names().metric;
    } else if (table.definition().kind == MetricKind::counter &&
               std::ranges::any_of(table.rows(),
                                   [](const SeriesRow& row) { return row.totals.front() != 0; })) {
      ++job_.workers_by_counter[table.definition().name];
    }
  }
  if (too_large.empty()) return;
  throw BadFile("has series of " + too_large +
                " past the limit for one user, which are not shown apart. Use fewer labels");
}

JobMetrics JobAggregator::finish(std::vector<std::string>& conflicts) {
  std::map<std::string_view, CandidateTable*> chosen;
  for (auto& [shape, candidate] : candidates_) {
    const auto [entry, is_first] = chosen.try_emplace(std::get<0>(shape), &candidate);
    if (is_first) continue;
    CandidateTable*& best = entry->second;
    if (best->priority.first && candidate.priority.first) {
      conflicts.emplace_back(entry->first);
    }
    if (candidate.priority > best->priority) best = &candidate;
  }
  for (const auto& [name, best] : chosen) job_.tables.emplace(name, std::move(best->table));
  return std::move(job_);
}

}  // namespace gwatt::metrics

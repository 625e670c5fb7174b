#include "lib/metrics/job_sum.hpp"

#include <algorithm>

#include "lib/metrics/exposition.hpp"
#include "lib/text/prometheus.hpp"

namespace gwatt::metrics {

namespace {

constexpr std::size_t few_rows = 100;

Row as_overflow(Row row) {
  row.values.clear();
  row.sorted_labels.reset();
  row.labels = overflow_labels;
  row.is_overflow = true;
  return row;
}

Row as_workers(Row row, std::size_t seat) {
  row.labels = text::joined_labels(row.labels, worker_label(seat));
  if (row.sorted_labels) {
    row.sorted_labels = text::joined_labels(*row.sorted_labels, worker_label(seat));
  }
  return row;
}

}  // namespace

JobSum::JobSum(uid_t user, std::string name, Room& room) : room_(room) {
  job_.user = user;
  job_.name = std::move(name);
  text::append_label(name_as_label_, "gwatt_job", job_.name);
}

// A new row is paid for with the text that it will make.
bool JobSum::try_to_add(Table& table, const Row& row) {
  if (!table.has(row)) {
    constexpr std::size_t user_edge_and_value = 80;
    constexpr std::size_t escape_growth = 5;
    const std::size_t line = table.names().metric.size() + row.labels.size() +
                             name_as_label_.size() + user_edge_and_value +
                             escape_growth * row.text.size();
    const std::size_t cost =
        row.weight() + line * (row.totals.size() > 1 ? row.totals.size() + 1 : 1);
    const bool is_essential = row.is_overflow || table.rows().size() < few_rows;
    if (!room_.general.try_spend(cost) && !(is_essential && room_.reserve.try_spend(cost))) {
      return false;
    }
  }
  table.add(row);
  return true;
}

bool JobSum::add_table(const Table& table, std::size_t seat, Standing standing) {
  const Definition& definition = table.definition();
  Shape shape{table.names().metric, definition.kind, definition.edges};
  auto found = candidates_.find(shape);
  if (found == candidates_.end()) {
    const std::size_t cost = 1024 + 32 * metric_payload(definition).size();
    if (!room_.general.try_spend(cost) && !room_.reserve.try_spend(cost)) return false;
    found = candidates_.emplace(std::move(shape), Candidate{Table(definition), {}}).first;
  }
  Candidate& target = found->second;
  if (standing > target.standing) {
    target.standing = standing;
    target.table.follow(definition);
  }
  bool is_whole = true;
  for (const Row& row : table.rows()) {
    if (!adds_up(definition.kind)) {
      is_whole = try_to_add(target.table, as_workers(row, seat)) && is_whole;
    } else if (!try_to_add(target.table, row)) {
      is_whole = false;
      try_to_add(target.table, as_overflow(row));
    }
  }
  return is_whole;
}

void JobSum::add_seat(std::size_t seat, bool is_alive, const SeatContents& contents) {
  const SeatHeader& header = contents.header;
  if (is_alive) job_.workers[seat] = {header.process, header.rank};
  std::string too_large;
  for (const Table& table : contents.tables) {
    if (!is_alive && !adds_up(table.definition().kind)) continue;
    if (!add_table(table, seat, {is_alive, header.process.start_ticks})) {
      too_large = table.names().metric;
    } else if (table.definition().kind == Kind::counter &&
               std::ranges::any_of(table.rows(),
                                   [](const Row& row) { return row.totals.front() != 0; })) {
      ++job_.counting_seats[table.definition().name];
    }
  }
  if (too_large.empty()) return;
  throw BadFile("has series of " + too_large +
                " past the limit for one user, which are not shown apart. Use fewer labels");
}

Job JobSum::finish(std::vector<std::string>& disputed) {
  std::map<std::string_view, Candidate*> chosen;
  for (auto& [shape, candidate] : candidates_) {
    const auto [entry, is_first] = chosen.try_emplace(std::get<0>(shape), &candidate);
    if (is_first) continue;
    Candidate*& best = entry->second;
    if (best->standing.first && candidate.standing.first) {
      disputed.emplace_back(entry->first);
    }
    if (candidate.standing > best->standing) best = &candidate;
  }
  for (const auto& [name, best] : chosen) job_.tables.emplace(name, std::move(best->table));
  return std::move(job_);
}

}  // namespace gwatt::metrics

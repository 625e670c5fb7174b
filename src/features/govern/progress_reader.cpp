#include "features/govern/progress_reader.hpp"

#include "lib/model/generic.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_followed_counters = 1000;
constexpr double min_changes = 3;
// A counter gives way to another of its rank once it has stood still for this long.
constexpr double seconds_until_replaced = 30;

bool is_of_known_server(const CounterId& counter) {
  return is_from_server(counter.source) && counter.source != "scrape";
}

}  // namespace

// The lowest rank wins. An unknown endpoint's counter may count demand rather than work, so it must
// be named.
std::optional<int> ProgressReader::rank_of(const CounterId& counter) const {
  if (name_) return counter.name == *name_ ? std::optional(0) : std::nullopt;
  if (source_name(counter.source) == "tqdm") return 30;
  if (is_from_hook(counter.source)) return order_of_found_counter(counter.name);
  if (is_of_known_server(counter)) return 10;
  return counter.source.empty() ? std::optional(20) : std::nullopt;
}

// Returns whether the choice has changed.
bool ProgressReader::choose(double time) {
  std::optional<std::tuple<int, bool, double, CounterId>> best;
  for (const auto& [counter, movement] : movements_) {
    const std::optional<int> rank = rank_of(counter);
    if (!rank || movement.changes < (is_of_known_server(counter) ? 1 : min_changes)) continue;
    const bool is_still = time > movement.last + seconds_until_replaced;
    const std::tuple one{*rank, is_still && !is_of_known_server(counter),
                         -movement.changes * (counter == chosen_ ? 2 : 1), counter};
    if (!best || one < *best) best = one;
  }
  if (!best || std::get<CounterId>(*best) == chosen_) return false;
  is_server_ = is_of_known_server(chosen_.emplace(std::get<CounterId>(*best)));
  return true;
}

void ProgressReader::take_edge(const SectionEdge& edge, JobReading& reading) {
  if (edge.name != "evaluation" && edge.name != "checkpoint") return;
  reading.is_between_steps = true;
  open_sections_.erase(edge.name);
  if (edge.begins) open_sections_.insert(edge.name);
}

void ProgressReader::take_counts(const CounterDeltas& counts, JobReading& reading) {
  for (const CounterGrowth& growth : counts.counters) {
    const CounterId counter{growth.name, growth.source};
    if (!growth.labels.empty() || growth.amount <= 0) continue;
    if (counter == chosen_) reading.work.push_back({counts.time, growth.amount});
    if (movements_.size() == max_followed_counters && !movements_.contains(counter)) continue;
    Movement& movement = movements_[counter];
    movement = {movement.changes + 1, counts.time};
  }
}

void ProgressReader::add(const Tick& tick, JobReading& reading) {
  const Progress* progress = nullptr;
  for (const RunEvent& event : tick.run_events) {
    if (const auto* const newest = std::get_if<Progress>(&event)) progress = newest;
    if (const auto* const edge = std::get_if<SectionEdge>(&event)) take_edge(*edge, reading);
    if (const auto* const counts = std::get_if<CounterDeltas>(&event))
      take_counts(*counts, reading);
  }
  reading.is_between_steps = reading.is_between_steps || !open_sections_.empty();
  reading.begins_anew = choose(reading.time);
  if (is_server_) read_server(progress != nullptr ? *progress : Progress(), reading);
}

void ProgressReader::read_server(const Progress& progress, JobReading& reading) {
  ServerReading& server = reading.server.emplace();
  const auto gauge = [&](std::string_view name) {
    return find_by(progress.gauges, name, &GaugeReading::name);
  };
  if (const GaugeReading* const running = gauge("running"))
    server.running = running->value.number();
  if (const GaugeReading* const queue = gauge("queue")) server.queue = queue->value.number_or(0);
  reading.is_blocked = gauge("running") == nullptr && gauge("queue") == nullptr;
  const std::string source = chosen_.value_or(CounterId()).source;
  latency_name_ = source == "triton" ? "request_latency" : "time_per_token";
  if (const GaugeReading* const latency = gauge(latency_name_)) {
    const auto [sum, count] = latency->observations.value_or(GaugeReading::Observations());
    server.latency_sum = sum;
    server.latency_count = count;
  }
  for (const CounterTotal& counter : progress.counters) {
    if (counter.name == "tokens" && counter.source == source && source != "triton")
      server.tokens = counter.total;
  }
  server.times_tokens_live = source == "vllm" || source == "sglang";
}

std::optional<std::string> ProgressReader::title() const {
  if (!chosen_) return std::nullopt;
  return (is_server_ ? latency_name_ : chosen_->name) + " (" + source_name(chosen_->source) + ")";
}

std::set<std::string> ProgressReader::names() const {
  std::set<std::string> all;
  for (const auto& [counter, movement] : movements_) all.insert(counter.name);
  return all;
}

}  // namespace gwatt::app

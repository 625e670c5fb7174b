// Times the metrics library and prometheus-cpp in turns, and prints for each case a line with its
// name and the two median costs in nanoseconds.
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <gwatt/metrics.hpp>
#include <latch>
#include <random>
#include <thread>

namespace {

constexpr std::size_t rounds = 15;

// The wall time of one operation in one of the threads, which all run at once.
template <class Operation>
double cost_of(int threads, std::size_t count, const Operation& operation) {
  std::latch ready(threads);
  std::vector<double> costs(static_cast<std::size_t>(threads));
  std::vector<std::jthread> workers;
  workers.reserve(costs.size());
  for (double& cost : costs) {
    workers.emplace_back([&] {
      const Operation own = operation;
      const std::size_t own_count = count;
      ready.arrive_and_wait();
      const auto start = std::chrono::steady_clock::now();
      for (std::size_t i = 0; i < own_count; ++i) own(i);
      const std::chrono::duration<double, std::nano> time =
          std::chrono::steady_clock::now() - start;
      cost = time.count() / static_cast<double>(count);
    });
  }
  workers.clear();
  return std::ranges::max(costs);
}

template <class Ours, class Theirs>
void compare(const char* name, int threads, std::size_t count, const Ours& ours,
             const Theirs& theirs) {
  std::array<std::vector<double>, 2> costs;
  for (std::size_t round = 0; round < rounds; ++round) {
    costs[0].push_back(cost_of(threads, count, ours));
    costs[1].push_back(cost_of(threads, count, theirs));
  }
  for (std::vector<double>& all : costs) std::ranges::sort(all);
  std::printf("%s\t%f\t%f\n", name, costs[0][rounds / 2], costs[1][rounds / 2]);
}

void require(bool holds) {
  if (!holds) throw std::runtime_error("the two libraries did not do the same work");
}

void compare_text() {
  prometheus::Registry registry;
  auto& theirs = prometheus::BuildCounter().Name("many_total").Help("Many.").Register(registry);
  const gwatt::Counter ours{"/many", "Many.", {"route", "shard"}, {100'000}};
  for (int i = 0; i < 100'000; ++i) {
    const std::string route = "/items/" + std::to_string(i / 100);
    const std::string shard = std::to_string(i % 100);
    ours.get_cell(route, shard).increase_by(i);
    theirs.Add({{"route", route}, {"shard", shard}}).Increment(i);
  }
  std::array<std::size_t, 2> sizes{};
  compare(
      "100,000 series to text", 1, 1,
      [&](std::size_t) { sizes[0] = gwatt::prometheus_text().size(); },
      [&](std::size_t) {
        sizes[1] = prometheus::TextSerializer().Serialize(registry.Collect()).size();
      });
  require(sizes[0] >= sizes[1]);
}

void compare_counters() {
  prometheus::Registry registry;
  auto& theirs = prometheus::BuildCounter().Name("requests_total").Register(registry);
  const gwatt::Counter ours{"/requests", "", {"method", "code"}};
  std::vector<std::string> codes;
  for (int code = 200; code < 328; ++code) {
    codes.push_back(std::to_string(code));
    std::ignore = ours.get_cell("GET", codes.back());
    theirs.Add({{"method", "GET"}, {"code", codes.back()}});
  }
  const gwatt::CounterCell our_cell = ours.get_cell("GET", "200");
  auto& their_cell = theirs.Add({{"method", "GET"}, {"code", "200"}});
  const auto our_increment = [our_cell](std::size_t) { our_cell.increase_by(1); };
  const auto their_increment = [&](std::size_t) { their_cell.Increment(); };
  compare("Increment", 1, 10'000'000, our_increment, their_increment);
  compare("Increment, two threads on one cell", 2, 10'000'000, our_increment, their_increment);
  compare(
      "Look-up among 128, and increment", 1, 500'000,
      [&](std::size_t i) { ours.get_cell("GET", codes[i % 128]).increase_by(1); },
      [&](std::size_t i) {
        theirs.Add({{"method", "GET"}, {"code", codes[i % 128]}}).Increment();
      });
  require(static_cast<double>(our_cell.value()) == their_cell.Value());
}

void compare_histograms() {
  const gwatt::ExponentialBuckets buckets(1e-3, 2, 20);
  const gwatt::Sampler ours{"/latency", buckets, ""};
  const gwatt::SamplerCell our_cell = ours.get_cell();
  prometheus::Histogram theirs(buckets.edges());
  std::mt19937 random(1);
  std::vector<double> samples(65536);
  for (double& sample : samples) {
    sample = 1e-3 * std::exp2(std::uniform_real_distribution(-1.0, 20.0)(random));
  }
  compare(
      "Histogram add, 20 edges", 1, 2'000'000,
      [&](std::size_t i) { our_cell.add(samples[i % 65536]); },
      [&](std::size_t i) { theirs.Observe(samples[i % 65536]); });
  require(our_cell.value().num == static_cast<double>(theirs.Collect().histogram.sample_count));
}

}  // namespace

int main() try {
  require(gwatt::sharing_problem().empty());
  compare_counters();
  compare_histograms();
  compare_text();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

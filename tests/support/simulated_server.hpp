// An inference server with continuous batching, in simulated time, for the governor's controller.
#pragma once

#include <deque>

#include "simulated_training.hpp"

namespace gwatt::test {

/// Decoding is bound by memory until the clock is too low for the batch. A batch of 4 loses 5 % at
/// about 820 MHz, and a batch of 32 at about 1570 MHz.
struct SimulatedServer {
  static constexpr double top_clock = 1980, max_batch = 32, tokens_of_request = 200;

  std::function<double(double time)> requests_per_second;
  SimulatedGpu gpu{1};
  std::mt19937 arrivals{1};

  /// These are the truth: the tokens' seconds, and what they would have been at the default.
  double token_seconds = 0, default_token_seconds = 0;
  std::deque<double> requests = {};  ///< Each has so many tokens to go.
  app::ServerReading shown = {.times_tokens_live = true};

  static double time_per_token(double batch, double clock) {
    const double memory = 0.02 + 0.0001 * batch;
    const double compute = (0.005 + 0.0003 * batch) * top_clock / clock;
    return std::pow(std::pow(memory, 4) + std::pow(compute, 4), 0.25);
  }

  static double watts(double batch, double clock) {
    const double share = clock / top_clock;
    return batch == 0 ? 60 + 50 * share : 130 + (260 + 6 * batch) * std::pow(share, 2.2);
  }

  [[nodiscard]] double batch() const {
    return std::min(static_cast<double>(requests.size()), max_batch);
  }

  app::JobReading advance() {
    for (int slice = 0; slice < std::lround(gpu.tick / gpu.slice); ++slice) {
      const double chance = requests_per_second(gpu.now) * gpu.slice;
      if (static_cast<double>(arrivals()) < chance * 4294967296.0)
        requests.push_back(tokens_of_request);
      const double clock = gpu.setting.empty() ? top_clock : gpu.setting.begin()->second;
      const double size = batch(), each = time_per_token(size, clock) * (1 + 0.02 * gpu.normal());
      const double tokens = gpu.slice / each;
      std::for_each_n(requests.begin(), std::lround(size), [&](double& left) { left -= tokens; });
      std::erase_if(requests, [](double left) { return left <= 0; });
      token_seconds += size * gpu.slice;
      default_token_seconds += size * tokens * time_per_token(size, top_clock);
      shown.latency_sum += size * gpu.slice;
      shown.tokens = shown.latency_count += size * tokens;
      gpu.advance(watts(size, clock) * gpu.heat());
    }
    shown.running = batch();
    shown.queue = static_cast<double>(requests.size()) - batch();
    return {gpu.now, gpu.read_joules(), {}, shown};
  }

  /// Works like llama.cpp, which shows a request's tokens as it ends, for one client who thinks for
  /// `gap` seconds between requests of 1000 tokens.
  app::JobReading advance_chat(double gap) {
    if (requests.empty() && gpu.now >= next_request) requests.push_back(1000);
    const bool was_busy = !requests.empty();
    app::JobReading reading = advance();
    if (was_busy && requests.empty()) next_request = gpu.now + gap, at_last_end = shown;
    at_last_end.running = shown.running;
    at_last_end.times_tokens_live = false;
    reading.server = at_last_end;
    return reading;
  }
  double next_request = 0;
  app::ServerReading at_last_end = {};

  [[nodiscard]] double slowdown() const { return token_seconds / default_token_seconds - 1; }

  /// Returns the saving against a twin that got the same requests at the default. REQUIRES: `twin`
  /// is a copy from before the run.
  [[nodiscard]] double saving_against(SimulatedServer twin) const {
    while (twin.gpu.now < gpu.now) twin.advance();
    return 1 - gpu.outcome.joules / twin.gpu.outcome.joules;
  }
};

}  // namespace gwatt::test

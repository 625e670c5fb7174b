// The soak's user of the library. It takes snapshots, windows and leases on threads of their own
// until its input ends, and prints a line for each snapshot.
#include <atomic>
#include <cstdio>
#include <iostream>
#include <thread>

#include "gwatt/energy.hpp"
#include "gwatt/lease.hpp"

namespace {

using namespace std::chrono_literals;

template <class Step>
std::jthread repeat(std::chrono::milliseconds pause, Step step) {
  return std::jthread([pause, step](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(pause)) step();
  });
}

void run() {
  gwatt::Monitor monitor;
  const gwatt::Meter meter;
  const gwatt::Window whole = meter.measure();
  const gwatt::Lease kept({.power_limit = 400, .override = true}, "1");
  std::atomic<int> windows = 0;
  std::atomic<int> energies = 0;
  std::atomic<int> leases = 0;

  const std::jthread marking = repeat(2ms, [&] {
    meter.measure("step").close();
    ++windows;
  });
  const std::jthread measuring = repeat(0ms, [&] {
    gwatt::Window window = meter.measure();
    std::this_thread::sleep_for(200ms);
    if (window.end().gpus.at(0).energy) ++energies;
  });
  const std::jthread leasing = repeat(200ms, [&] {
    try {
      gwatt::Lease lease({.power_limit = 300, .override = true}, "0");
      lease.set({.power_limit = 500, .override = true});
      lease.release();
      ++leases;
    } catch (const gwatt::Error&) {  // NOLINT(bugprone-empty-catch): a fault has struck its GPU.
    }
  });
  const std::jthread watching = repeat(20ms, [&] {
    std::cout << R"({"windows":)" << windows << R"(,"energies":)" << energies << R"(,"leases":)"
              << leases << R"(,"kept":)" << kept.held().power_limit << ','
              << monitor.snapshot().json.substr(1) << '\n'
              << std::flush;
  });
  std::getchar();
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

#include "cli/ticks.hpp"

#include <cmath>
#include <ctime>
#include <thread>
#include <utility>

#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::cli {
namespace {

std::uint64_t parse_ticks(const std::optional<std::string>& count) {
  if (!count) return UINT64_MAX;
  const auto ticks = text::parse_integer<std::uint64_t>(*count);
  if (!ticks || *ticks == 0) {
    throw Error(Failure::usage, "COUNT '" + *count +
                                    "' is no whole number above 0. Leave it out to run until "
                                    "Ctrl+C");
  }
  return *ticks;
}

// Unix time that no step moves. Unlike the monotonic clock, it goes on while the machine sleeps.
class SteadyTime {
 public:
  [[nodiscard]] double now() const { return std::round((at_boot_ + since_boot()) * 1000) / 1000; }

  void restamp(Snapshot& snapshot, double time) {
    const double skew = snapshot.time.number().value_or(time) - time;
    if (std::abs(skew - std::exchange(skew_, skew)) > 1) {
      snapshot.notices.push_back("The machine's clock stepped. It is now " +
                                 text::duration(std::abs(skew)) +
                                 (skew > 0 ? " ahead of" : " behind") + " the recording's times");
    }
    snapshot.time = time;
    for (XidEvent& event : snapshot.events) {
      if (std::abs(skew) > 1) event.time = time;
    }
  }

 private:
  static double since_boot() {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
  }

  double at_boot_ = os::unix_time() - since_boot();
  double skew_ = 0;
};

}  // namespace

Ticks::Ticks(const TickOptions& options, Times times)
    : delay_(os::from_seconds(parse_seconds("DELAY", options.delay, 0.001, 1e6))),
      count_(parse_ticks(options.count)),
      times_(times) {}

void Ticks::run(const SourceOptions& source, Query query, bool watch_output,
                const std::function<void(const Snapshot&)>& use) const {
  query.interval = delay_;
  Feed feed(source, query);
  feed.warm_up();
  SteadyTime steady;
  os::Instant due = os::Clock::now();
  for (std::uint64_t tick = 0; tick < count_; ++tick) {
    if (tick > 0 && feed.live()) {
      due = os::next_tick(due, delay_, os::Clock::now());
      watch_output ? sleep_until(due) : std::this_thread::sleep_until(due);
    }
    const double time = steady.now();
    std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) return;
    if (feed.live() && times_ == Times::steady) steady.restamp(*snapshot, time);
    feed.explain(*snapshot);
    use(*snapshot);
  }
}

}  // namespace gwatt::cli

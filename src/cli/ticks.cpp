#include "cli/ticks.hpp"

#include <thread>

#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "text/strings.hpp"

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

}  // namespace

Ticks::Ticks(const TickOptions& options)
    : delay_(os::from_seconds(parse_seconds("DELAY", options.delay, 0.001, 1e6))),
      count_(parse_ticks(options.count)) {}

void Ticks::run(const SourceOptions& source, Query query, bool watch_output,
                const std::function<void(const Snapshot&)>& use) const {
  query.interval = delay_;
  Feed feed(source, query);
  feed.warm_up();
  os::Instant due = os::Clock::now();
  for (std::uint64_t tick = 0; tick < count_; ++tick) {
    if (tick > 0 && feed.live()) {
      due = os::next_tick(due, delay_, os::Clock::now());
      watch_output ? sleep_until(due) : std::this_thread::sleep_until(due);
    }
    const std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) return;
    feed.explain(*snapshot);
    use(*snapshot);
  }
}

}  // namespace gwatt::cli

#include <cstdint>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "formats/stat_lines.hpp"
#include "text/strings.hpp"

namespace gwatt::cli {
namespace {

os::Duration parse_delay(const std::string& delay) {
  const auto seconds = text::parse_number(delay);
  if (!seconds || *seconds < 0.001 || *seconds > 1e6) {
    throw Error(Failure::usage, "DELAY '" + delay +
                                    "' is not a number of seconds from 0.001 to 1000000. "
                                    "For example: gwatt stat 0.5");
  }
  return os::from_seconds(*seconds);
}

std::uint64_t parse_count(const std::optional<std::string>& count) {
  if (!count) return UINT64_MAX;
  const auto ticks = text::parse_integer<std::uint64_t>(*count);
  if (!ticks || *ticks == 0) {
    throw Error(Failure::usage, "COUNT '" + *count +
                                    "' is not a whole number above 0. Leave it out to run until "
                                    "Ctrl+C");
  }
  return *ticks;
}

}  // namespace

void run_stat(const SourceOptions& source, const StatOptions& options) {
  succeed_on_interrupt();
  const os::Duration delay = parse_delay(options.delay);
  const std::uint64_t count = parse_count(options.count);
  const StatLines lines(options.fields ? *options.fields : StatLines::default_fields);
  Query query = lines.query();
  query.interval = delay;

  Feed feed(source, query);
  feed.warm_up();
  os::Instant due = os::Clock::now();
  for (std::uint64_t tick = 0; tick < count; ++tick) {
    if (tick > 0 && feed.live()) {
      due = os::next_tick(due, delay, os::Clock::now());
      sleep_until(due);
    }
    const std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) return;
    feed.explain(*snapshot);
    if (options.csv && tick == 0) print(lines.csv_header(*snapshot));
    print(options.csv ? lines.csv(*snapshot) : lines.json(*snapshot));
  }
}

}  // namespace gwatt::cli

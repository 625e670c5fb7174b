#include "pipeline/hosts/host_stream.hpp"

#include "pipeline/hosts/ask_hosts.hpp"
#include "pipeline/normalizer.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration first_retry = 1s, last_retry = 30s;
// Hosts ban an address after a few failed logins.
constexpr os::Duration retry_after_refusal = 10min;
// A command that hangs in the driver cannot be killed, so ever fewer are started.
constexpr os::Duration first_patience = 20s, last_patience = 1h;
constexpr os::Duration max_host_lateness = 5s;

void follow_host(const SourceOptions& source, os::Duration interval,
                 const HostThreads<HostStream::News>::Context& context) {
  LiveClock clock;
  os::Duration retry = first_retry, patience = first_patience;
  while (true) {
    os::Instant asked = os::Instant::max();
    try {
      HostConnection connection(source.hosts[context.host], source.gpus, context.stop());
      for (std::optional<os::Instant> last;;) {
        asked = os::Clock::now();
        auto [tick, taken] = connection.next(interval, patience);
        clock.stamp(tick, taken, interval);
        tick.snapshot.time = {};
        clock.redate(tick);
        for (XidEvent& event : tick.snapshot.events) event.time = tick.snapshot.time.number_or(0);
        // A host that is slower than the interval has no gaps for that.
        if (std::exchange(last, taken)) {
          tick.follows_gap = os::Clock::now() > asked + 2 * interval + max_answer_time;
          retry = first_retry, patience = first_patience;
        }
        context.report({context.host, std::move(tick), ""});
      }
    } catch (const std::exception& error) {
      const auto* const known = dynamic_cast<const Error*>(&error);
      if (known != nullptr && known->failure() == Failure::no_permission)
        retry = retry_after_refusal;
      context.report({context.host, {}, error.what()});
    }
    const os::Instant now = os::Clock::now();
    if (asked < now - patience) patience = std::min(2 * patience, last_patience);
    // Hosts that fail together do not all come back at once.
    const auto spread = retry * static_cast<int>(context.host % 8) / 16;
    if (os::wait_readable(context.stop(), now + retry + spread)) return;
    retry = std::min(2 * retry, last_retry);
  }
}

}  // namespace

std::string why_host_has_no_gpu(const Snapshot& empty) {
  return empty.notices.empty() ? "it has no GPU" : last_message(empty.notices.front());
}

HostStream::HostStream(const SourceOptions& source, os::Duration interval)
    : interval_(interval),
      overdue_at_(source.hosts.size(), os::Clock::now() + max_answer_time),
      threads_(source.hosts.size(),
               [kept = std::make_shared<const SourceOptions>(source),
                interval](const auto& context) { follow_host(*kept, interval, context); }) {}

std::optional<HostStream::News> HostStream::next(os::Instant deadline) {
  const auto first = std::ranges::min_element(overdue_at_);
  if (auto report = threads_.next(std::min(deadline, *first))) {
    News& news = report->second;
    overdue_at_[news.host] =
        news.tick ? os::Clock::now() + 2 * interval_ + max_host_lateness : os::Instant::max();
    return std::move(news);
  }
  if (*first > os::Clock::now()) return std::nullopt;
  *first = os::Instant::max();
  return News{static_cast<std::size_t>(first - overdue_at_.begin()), {}, "it does not answer"};
}

}  // namespace gwatt::app

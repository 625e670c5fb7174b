// Asks one server for its metrics in the background.
#pragma once

#include <memory>

#include "pipeline/progress/servers/listener.hpp"
#include "pipeline/progress/servers/server_kinds.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// A process that has been recognised as a server, and that owns the port which it names.
struct FoundServer {
  unsigned pid = 0;
  ServerCommand command;
  Listener listener;
};

/// No function but `wait` blocks. There is at most one request at a time.
class ServerPoller {
 public:
  /// `starts_at_zero` says that all of the server's counts belong to what is measured.
  ServerPoller(const FoundServer& server, bool starts_at_zero);
  explicit ServerPoller(const std::string& url);

  /// Starts a request if the last is long enough ago. A server without work is asked less often if
  /// `slows_when_idle` is set, since many log each request.
  void poll_if_due(bool slows_when_idle);
  /// Starts a request, after the one that is under way.
  void poll_now();
  void wait(os::Instant deadline);

  /// Adds the counters and gauges, and the growth since the last call.
  void take(JobCounters& job);

  /// Returns a sentence if the server gives no metrics. A failure that may pass counts only if
  /// `is_final` is set.
  [[nodiscard]] std::optional<std::string> problem(bool is_final) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  os::Instant polled_at_;
  std::optional<os::Instant> taken_at_;
};

}  // namespace gwatt::app

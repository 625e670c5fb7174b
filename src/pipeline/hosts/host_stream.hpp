// Reads all hosts at an interval, and tries again those that fail.
#pragma once

#include "pipeline/hosts/host_threads.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// Returns the cause, as far as the host has told it.
std::string why_host_has_no_gpu(const Snapshot& empty);

class HostStream {
 public:
  struct News {
    std::size_t host = 0;      ///< This is a position in `SourceOptions::hosts`.
    std::optional<Tick> tick;  ///< The tick is stamped and dated by this machine's clock.
    std::string failure;       ///< Without a tick, this says why. It may quote the host's text.
  };

  /// Throws Error.
  HostStream(const SourceOptions& source, os::Duration interval);

  /// Returns nothing at the deadline. A host whose reading is overdue gives a failure, once.
  std::optional<News> next(os::Instant deadline);

 private:
  os::Duration interval_;
  std::vector<os::Instant> overdue_at_;
  HostThreads<News> threads_;
};

}  // namespace gwatt::app

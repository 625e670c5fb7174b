// Reads a trace in Chrome's JSON format, as PyTorch's profiler writes it, in constant memory.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gwatt::app {

struct ProfilerTrace {
  std::string path;
  double base = 0;             ///< This Unix time is 0 on the trace's clock.
  double first = 0, last = 0;  ///< The events span these seconds on that clock.
  std::size_t events_end = 0;  ///< This is the position of the bracket that ends the events.

  /// The file may be gzipped. Throws Error unless it is a plain file with at least one event.
  static ProfilerTrace scan(const std::string& path);

  /// Passes the file's text to `write` piece by piece, and calls `insert` after its last event.
  void copy(const std::function<void(std::string_view)>& write,
            const std::function<void()>& insert) const;
};

}  // namespace gwatt::app

// Finds the socket on which a process listens, without sending anything to it.
#pragma once

#include <optional>
#include <string>

namespace gwatt::app {

struct Listener {
  std::string address;  ///< This is as in a URL, such as `[::1]:8000`.
  std::string descriptor_path, socket_name;

  /// Returns whether the process still has the socket, so that the port is not somebody else's.
  [[nodiscard]] bool is_open() const;
};

/// Returns nothing unless a connection from this network namespace is sure to reach the process.
std::optional<Listener> find_listener(unsigned pid, unsigned port);

}  // namespace gwatt::app

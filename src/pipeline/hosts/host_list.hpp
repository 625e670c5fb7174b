// Parses --hosts, which names other machines.
#pragma once

#include <string>
#include <vector>

namespace gwatt::app {

struct RemoteHost {
  std::string name;  ///< This is an SSH destination, or else the URL without its password.
  std::string url;   ///< This is the URL of `gwatt serve`, or empty for an SSH destination.
};

inline constexpr std::size_t max_hosts = 200;

/// The list has commas between its entries, and `@FILE` stands for the entries in a file. No name
/// in the result can be taken for an option, or means anything to a shell. Throws Error.
std::vector<RemoteHost> parse_hosts(std::string_view list);

}  // namespace gwatt::app

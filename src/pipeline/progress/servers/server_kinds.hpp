// The inference servers that gwatt knows: how each is started, and the names of its metrics.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gwatt::app {

/// The names of a server's metrics, with `_` for `:`. A name that it lacks is empty.
struct ServerMetrics {
  /// A latency's mean is the growth of the sum, in `unit` seconds, over that of the count.
  struct Latency {
    std::string_view sum = {}, count = {};
    double unit = 1;
  };

  std::string_view prefix;  ///< The names below lack this.
  /// Each counter is the first of its names that the server has.
  std::array<std::string_view, 2> tokens;
  std::string_view prompt_tokens, requests, running, waiting;
  Latency first_token;
  std::array<Latency, 2> per_token;
  Latency whole_request;
};

struct ServerKind {
  std::string_view name;  ///< This is its counters' source.
  /// Each is a program or a Python module, and then the subcommand if one is needed.
  std::array<std::string_view, 3> commands;
  std::array<std::string_view, 2> port_options;
  std::string_view port_variable;
  unsigned default_port;
  std::string_view path;
  std::string_view remedy;  ///< Says how to turn its metrics on.
  ServerMetrics metrics;
};

std::span<const ServerKind> server_kinds();

/// Returns whether a process with this name from the kernel is worth a look at its arguments.
bool may_be_server(std::string_view short_name);

/// What a server's arguments and environment say.
struct ServerCommand {
  const ServerKind* kind = nullptr;
  unsigned port = 0;
  std::string path_prefix;
  bool may_sleep = false;  ///< It frees its GPU when it has had no request for a while.
};

using VariableReader = std::function<std::optional<std::string>(std::string_view name)>;

/// Returns nothing unless the words start a known server that speaks plain HTTP.
std::optional<ServerCommand> recognize_server(std::span<const std::string_view> words,
                                              const VariableReader& variable);

}  // namespace gwatt::app

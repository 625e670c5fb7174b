// What several commands take, and how typed words become values. A wrong one throws Error.
#pragma once

#include "cli/usage/syntax.hpp"
#include "features/cluster/prometheus/prometheus.hpp"
#include "features/record/streams.hpp"
#include "lib/control/setting_values.hpp"

namespace gwatt::app {

/// Throws the Error for a wrong use of a command.
[[noreturn]] void misused(const std::string& message);

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most);

double parse_seconds(const std::string& option, const std::string& typed, double least,
                     double most);

/// MiB, from a text such as `20G` or `512MiB`. Every unit is binary, and a bare number is MiB.
double parse_size(const std::string& option, const std::string& typed);

/// Perhaps with its unit.
double parse_setting(control::SettingKind knob, std::string_view typed);

/// DELAY and COUNT, as they were typed.
struct TickOptions {
  std::string delay = "1";
  std::optional<std::string> count;

  [[nodiscard]] StreamPlan plan() const;
};

/// What `lock` and `tune` share.
struct LockOptions {
  std::vector<std::string> command;
  std::optional<std::string> gpu_clock, mem_clock, power_limit;
  bool overrides = false;

  /// The settings that were given, as they were typed.
  [[nodiscard]] std::map<control::SettingKind, std::string> settings() const;
};

/// --prometheus and --token-file, as they were typed.
struct PrometheusOptions {
  std::optional<std::string> url, token_file;

  /// Absent without --prometheus. Throws Error if the source options name another source.
  [[nodiscard]] std::optional<PrometheusServer> server(const SourceOptions& source) const;
};

/// The one word in a --token-file. Throws Error.
std::string read_token(const std::string& path);

template <class Options, class Run>
auto calling(Run run, const std::shared_ptr<Options>& options) {
  return [run, options](const SourceOptions& source) {
    if constexpr (std::is_void_v<decltype(run(source, *options))>) {
      run(source, *options);
      return 0;
    } else {
      return run(source, *options);
    }
  };
}

// Options that several commands have, so that they read the same everywhere.
inline Option json_option(bool& to) { return {"--json", "", &to, "Print it as JSON"}; }
inline Option force_option(bool& to) { return {"--force", "", &to, "Overwrite files that exist"}; }
inline Option html_option(std::optional<std::string>& to) {
  return {"--html", "FILE", &to, "Write it as a page with charts too"};
}
inline Option summary_option(std::optional<std::string>& to) {
  return {"--summary", "FILE", &to, "Write it as JSON too"};
}
inline Option command_option(std::vector<std::string>& to) {
  return {"CMD", "", &to, "The command and its arguments, after --"};
}
inline Option delay_option(TickOptions& to) {
  return {"DELAY", "", &to.delay, "Between ticks, such as 0.5 or 1m (default 1s)"};
}
inline Option count_option(TickOptions& to) {
  return {"COUNT", "", &to.count, "Ticks in all (default: until Ctrl+C)"};
}
inline Option prometheus_option(PrometheusOptions& to) {
  return {"--prometheus", "URL", &to.url, "A cluster, from what `gwatt serve` has exported"};
}
inline Option token_option(PrometheusOptions& to) {
  return {"--token-file", "FILE", &to.token_file, "That server's bearer token"};
}
inline Option no_tensor_option(bool& to) {
  return {"--no-tensor", "", &to, "Leave the profiling counters to DCGM or Nsight"};
}

inline Option override_option(bool& target) {
  return {"--override", "", &target, "Take a GPU that is refused for the sake of others"};
}

}  // namespace gwatt::app

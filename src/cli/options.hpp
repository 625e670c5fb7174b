// The options that several commands share, and the parsers of their values. A parser throws Error
// on a bad value.
#pragma once

#include "cli/usage/syntax.hpp"
#include "features/cluster/prometheus/prometheus.hpp"
#include "features/record/streams.hpp"
#include "features/report/cost.hpp"
#include "lib/control/setting_values.hpp"
#include "pipeline/progress/counter_source.hpp"

namespace gwatt::app {

/// Throws the Error for a wrong use of a command.
[[noreturn]] void usage_error(const std::string& message);

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t min,
                        std::size_t max);

double parse_seconds(const std::string& option, const std::string& typed, double min, double max);

/// Returns a share of 1, from a text such as `5` or `5%`.
double parse_percent(const std::string& option, std::string_view typed);

/// Returns the MiB in a text such as `20G` or `512MiB`. Every unit is binary, and a bare number is
/// MiB.
double parse_size(const std::string& option, const std::string& typed);

/// Parses a clock or a power limit, with or without its unit.
double parse_setting(control::SettingKind kind, std::string_view typed);

/// The arguments DELAY and COUNT, as the user typed them.
struct TickOptions {
  std::string delay = "1";
  std::optional<std::string> count;

  [[nodiscard]] StreamPlan plan() const;
};

/// The options that `lock` and `tune` share.
struct LockOptions {
  std::vector<std::string> command;
  std::optional<std::string> gpu_clock, mem_clock, power_limit;
  bool overrides = false;

  /// Returns the text of each setting that was given.
  [[nodiscard]] std::map<control::SettingKind, std::string> settings() const;
};

/// The options that say how a job's progress is read, as the user typed them.
struct ProgressArguments {
  std::vector<std::string> scrape;
  bool no_hooks = false, nvtx = false;

  [[nodiscard]] std::vector<Option> options();
  [[nodiscard]] ProgressOptions parsed() const;
};

/// The rates for cost and CO2, as the user typed them.
struct RateArguments {
  std::optional<std::string> price, carbon, pue, gpu_price;

  [[nodiscard]] std::vector<Option> options();
  /// A rate without its option comes from its environment variable.
  [[nodiscard]] CostRates parsed() const;
};

/// Returns the command with more options after its own.
Command with_options(Command command, std::initializer_list<std::vector<Option>> groups);

/// The option --prometheus and those that go with it, as the user typed them.
struct PrometheusOptions {
  std::optional<std::string> url, token_file;
  std::vector<std::string> matches, headers;

  /// Returns nothing without --prometheus. Throws Error if `source` names another source too.
  [[nodiscard]] std::optional<PrometheusServer> server(const SourceOptions& source) const;
};

/// Returns the token in a --token-file, which must hold one word. Throws Error.
std::string read_token(const std::string& path);

/// Makes a `Command::run` that keeps the options alive. If `run` returns nothing, the status is 0.
template <class Options, class Run>
auto bind_options(Run run, const std::shared_ptr<Options>& options) {
  return [run, options](const SourceOptions& source) {
    if constexpr (std::is_void_v<decltype(run(source, *options))>) {
      run(source, *options);
      return 0;
    } else {
      return run(source, *options);
    }
  };
}

// These options are defined once, so that their help is the same in every command.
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
inline Option match_option(PrometheusOptions& to) {
  return {"--match", "LABEL=VALUE", &to.matches, "Only this part of the fleet, as in PromQL"};
}
inline Option header_option(PrometheusOptions& to) {
  return {"--header", "NAME:VALUE", &to.headers, "Send this header, such as Mimir's tenant"};
}
inline Option no_tensor_option(bool& to) {
  return {"--no-tensor", "", &to, "Leave the profiling counters to DCGM or Nsight"};
}

inline Option override_option(bool& target) {
  return {"--override", "", &target, "Take a GPU that is refused for the sake of others"};
}

}  // namespace gwatt::app

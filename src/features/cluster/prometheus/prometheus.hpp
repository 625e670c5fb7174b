// A client of Prometheus's query API, which VictoriaMetrics and others offer too.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "features/cluster/prometheus/reply.hpp"
#include "features/exporter/series.hpp"

namespace gwatt::app {

struct PrometheusServer {
  std::string url;    ///< What comes before `/api/v1`. It may hold a user and a password.
  std::string token;  ///< Sent as a bearer token, unless it is empty.
};

/// Its functions throw Error, naming the cause and the remedy. For one thread at a time.
class Prometheus : NonCopyable {
 public:
  /// Loads libcurl, and asks nothing yet.
  explicit Prometheus(const PrometheusServer& server);
  ~Prometheus();

  /// One point for each series. Without a time, at the server's present.
  std::vector<Series> query(const std::string& expression, std::optional<double> time = {});

  /// The caller keeps to the server's limit of 11,000 points a series, with two minutes to spare.
  std::vector<Series> query_range(const std::string& expression, double begin, double end,
                                  double step);

  /// What the replies since the last call have said of being incomplete. It is others' text.
  std::vector<std::string> take_warnings();

  /// The URL without its password.
  [[nodiscard]] const std::string& name() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gwatt::app

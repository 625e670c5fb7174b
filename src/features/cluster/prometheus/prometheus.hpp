// A client of Prometheus's query API, which VictoriaMetrics and others offer too.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "features/cluster/prometheus/promql.hpp"
#include "features/cluster/prometheus/reply.hpp"
#include "features/exporter/series.hpp"
#include "features/report/periods.hpp"
#include "pipeline/http/http_client.hpp"

namespace gwatt::app {

struct PrometheusServer {
  std::string url;  ///< The URL ends before `/api/v1`, and may hold a user and a password.
  std::vector<std::string> headers = {};  ///< Each is a line `NAME: VALUE`.
  std::string matchers = {};              ///< These choose a part of the fleet.
};

/// Its functions throw an Error that names the cause and the remedy. This class is not thread-safe.
class Prometheus {
 public:
  /// The constructor loads libcurl, and sends no request.
  explicit Prometheus(const PrometheusServer& server);

  /// Returns `more` together with the matchers that choose the part of the fleet. Every selector
  /// must have them.
  [[nodiscard]] std::string matching(const std::string& more = "") const {
    return both(matchers_, more);
  }

  /// Returns one point for each series, at `time` or else at the server's current time.
  std::vector<PromSeries> query(const std::string& expression, std::optional<double> time = {});

  /// REQUIRES: the range, plus two minutes, is within the server's limit of 11,000 points a series.
  std::vector<PromSeries> query_range(const std::string& expression, double begin, double end,
                                      double step);

  /// Returns the warnings about incomplete replies since the last call. They quote untrusted text.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  /// Returns the URL without its user and password.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::vector<PromSeries> request(std::string_view route, const std::string& expression,
                                  const std::string& time_parameters);
  void add_warning(const std::string& cause);

  std::string base_url_, parameters_, name_, matchers_;
  HttpClient client_;
  std::vector<std::string> warnings_;
};

/// Returns the URL's query string with its `?`, without what a server's own page has put there.
std::string parameters_of(std::string url);

/// Returns a message for the user if a scrape target has one of `labels`, which then replaces
/// gwatt's label of that name.
std::optional<std::string> find_label_clash(Prometheus& server,
                                            std::initializer_list<std::string_view> families,
                                            std::initializer_list<std::string_view> labels,
                                            const Period& window, const std::string& matchers = "");

}  // namespace gwatt::app

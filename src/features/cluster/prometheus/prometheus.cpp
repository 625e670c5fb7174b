#include "features/cluster/prometheus/prometheus.hpp"

#include <algorithm>
#include <utility>

#include "features/cluster/prometheus/http_client.hpp"
#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"
#include "lib/text/checksum.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t most_warnings = 5, longest_quote = 300;

// People do not escape their passwords. An @ in the query of a page's address is no login's.
void escape_login(std::string& url, std::size_t host) {
  std::size_t end = url.size();
  for (const std::string_view page : {"/graph?", "/query?", "/vmui"})
    end = std::min(end, url.find(page, host));
  const std::size_t at = url.rfind('@', end);
  if (at == std::string::npos || at < host) return;
  std::string login;
  for (const char letter : std::string_view(url).substr(host, at - host)) {
    if (std::string_view("/?#@[] \\").find(letter) == std::string_view::npos) {
      login += letter;
    } else {
      const std::string digits = text::hexadecimal(static_cast<unsigned char>(letter));
      login += "%" + digits.substr(digits.size() - 2);
    }
  }
  url.replace(host, at - host, login);
}

// People paste the address of the page that they have open.
std::string base_of(std::string url) {
  if (!text::contains(url, "://")) url.insert(0, "http://");
  const std::string scheme = text::lower(url.substr(0, url.find("://")));
  const std::size_t host = scheme.size() + 3;
  escape_login(url, host);
  url.erase(std::min(url.find_first_of("?#", host), url.size()));
  for (const std::string_view end : {"/", "/graph", "/query", "/vmui", "/api/v1"}) {
    if (url.ends_with(end) && url.size() > host + end.size()) url.resize(url.size() - end.size());
  }
  if ((scheme != "http" && scheme != "https") || url.size() == host) {
    throw Error(Failure::usage, "--prometheus needs a URL such as http://localhost:9090");
  }
  return url;
}

std::string without_password(std::string url) {
  const std::size_t host = url.find("://") + 3;
  const std::size_t at = url.rfind('@');
  return at == std::string::npos || at < host ? url : url.erase(host, at + 1 - host);
}

std::string excerpt_of(std::string_view words) {
  return std::string(text::utf8_prefix(text::trim(words), longest_quote));
}

std::string time_text(double seconds) { return text::format_fixed(seconds, 3); }

}  // namespace

struct Prometheus::State {
  explicit State(const PrometheusServer& server)
      : base(base_of(server.url)), name(without_password(base)), client(name, server.token) {}

  std::vector<Series> ask(std::string_view route, const std::string& expression,
                          const std::string& times) {
    // Or VictoriaMetrics moves the times, and answers for 30 s ago. Prometheus ignores both.
    constexpr std::string_view as_asked = "&nocache=1&latency_offset=1ms";
    HttpClient::Reply reply = client.post_form(
        base + "/api/v1/" + std::string(route),
        "query=" + client.percent_encoded(expression) + times + std::string(as_asked));
    if (reply.status == 401 || reply.status == 403) {
      throw Error(Failure::no_permission,
                  name + " refuses with status " + std::to_string(reply.status) +
                      ". Give --token-file, or a user and password in the URL");
    }
    std::optional<QueryReply> answer = parse_reply(std::move(reply.body));
    if (answer && !answer->is_success) {
      throw Error(Failure::failed, name + " could not answer: " + excerpt_of(answer->error) +
                                       ". Try again, or ask for a shorter time");
    }
    if (!answer || reply.status != 200) {
      throw Error(Failure::failed,
                  name + " answers with status " + std::to_string(reply.status) +
                      (reply.status >= 500 || reply.status == 429
                           ? ". Try again later"
                           : ", and not as Prometheus's query API does. Give the URL of Prometheus "
                             "or VictoriaMetrics, not of an exporter or a login page"));
    }
    if (answer->is_partial) warn("some of its storage did not answer");
    for (const std::string& warning : answer->warnings) warn(excerpt_of(warning));
    return std::move(answer->series);
  }

  void warn(const std::string& cause) {
    const std::string warning = "The reply of " + name + " may be incomplete: " + cause;
    if (warnings.size() < most_warnings && !contains(warnings, warning)) {
      warnings.push_back(warning);
    }
  }

  std::string base, name;
  HttpClient client;
  std::vector<std::string> warnings;
};

Prometheus::Prometheus(const PrometheusServer& server) : state_(std::make_unique<State>(server)) {}

Prometheus::~Prometheus() = default;

std::vector<Series> Prometheus::query(const std::string& expression, std::optional<double> time) {
  return state_->ask("query", expression, time ? "&time=" + time_text(*time) : "");
}

std::vector<Series> Prometheus::query_range(const std::string& expression, double begin, double end,
                                            double step) {
  // VictoriaMetrics 1.79 flattens the last 30 s of a range, unless that reaches into the future.
  constexpr double flattened = 60;
  const double now = os::unix_time();
  const double asked = end > now - flattened ? std::max(end, now + flattened + step) : end;
  std::vector<Series> all = state_->ask(
      "query_range", expression,
      "&start=" + time_text(begin) + "&end=" + time_text(asked) + "&step=" + time_text(step));
  for (Series& series : all) {
    std::erase_if(series.points, [&](const Point& point) { return point.time > end + 1e-3; });
  }
  std::erase_if(all, [](const Series& series) { return series.points.empty(); });
  return all;
}

std::vector<std::string> Prometheus::take_warnings() { return std::exchange(state_->warnings, {}); }

const std::string& Prometheus::name() const { return state_->name; }

}  // namespace gwatt::app

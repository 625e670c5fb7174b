#include "features/cluster/prometheus/prometheus.hpp"

#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"
#include "lib/text/checksum.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_warnings = 5, max_excerpt_bytes = 300;

// Users do not escape their passwords. An @ in the query string of a page is not part of a login.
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

// Users paste the address of the page that they have open, so that page's path is removed.
std::string base_url_of(std::string url) {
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
  return std::string(text::utf8_prefix(text::trim(words), max_excerpt_bytes));
}

// A page for a browser says nothing that fits in a line.
std::string own_words_in(const std::string& body) {
  const std::optional<QueryReply> reply = parse_reply(body.substr(0, 65536));
  const std::string words = excerpt_of(reply ? reply->error : body);
  return words.empty() || words.starts_with('<') ? ""
                                                 : " (" + words.substr(0, words.find('\n')) + ")";
}

std::string time_text(double seconds) { return text::format_fixed(seconds, 3); }

}  // namespace

std::string parameters_of(std::string url) {
  escape_login(url, text::contains(url, "://") ? url.find("://") + 3 : 0);
  url.erase(std::min(url.find('#'), url.size()));
  std::string kept;
  for (const std::string_view one : text::split(
           std::string_view(url).substr(std::min(url.find('?'), url.size() - 1) + 1), '&')) {
    const bool is_of_page = one.starts_with('g') && one.substr(0, one.find('=')).find('.') ==
                                                        one.find_first_not_of("0123456789", 1);
    if (!one.empty() && !is_of_page) kept.append(kept.empty() ? "?" : "&").append(one);
  }
  return kept;
}

Prometheus::Prometheus(const PrometheusServer& server)
    : base_url_(base_url_of(server.url)),
      parameters_(parameters_of(server.url)),
      name_(without_password(base_url_)),
      matchers_(server.matchers),
      client_(name_, server.headers) {}

std::vector<PromSeries> Prometheus::request(std::string_view route, const std::string& expression,
                                            const std::string& time_parameters) {
  // Otherwise VictoriaMetrics shifts the times, and answers for 30 s ago. Prometheus ignores both.
  constexpr std::string_view exact_times = "&nocache=1&latency_offset=1ms";
  HttpClient::HttpReply reply = client_.post_form(
      base_url_ + "/api/v1/" + std::string(route) + parameters_,
      "query=" + client_.percent_encoded(expression) + time_parameters + std::string(exact_times));
  const std::string status =
      std::to_string(reply.status) + (reply.status >= 400 ? own_words_in(reply.body) : "");
  if (reply.status == 401 || reply.status == 403) {
    throw Error(Failure::no_permission,
                name_ + " refuses with status " + status +
                    ". Give --token-file, --header, or a user and password in the URL");
  }
  std::optional<QueryReply> answer = parse_reply(std::move(reply.body));
  if (answer && !answer->is_success) {
    throw Error(Failure::failed, name_ + " could not answer: " + excerpt_of(answer->error) +
                                     ". Try again, or ask for a shorter time");
  }
  if (!answer || reply.status != 200) {
    throw Error(Failure::failed,
                name_ + " answers with status " + status +
                    (reply.status >= 500 || reply.status == 429
                         ? ". Try again later"
                         : ", and not as Prometheus's query API does. Give the URL of Prometheus "
                           "or VictoriaMetrics, not of an exporter or a login page"));
  }
  if (answer->is_partial) add_warning("some of its storage did not answer");
  for (const std::string& warning : answer->warnings) add_warning(excerpt_of(warning));
  return std::move(answer->series);
}

void Prometheus::add_warning(const std::string& cause) {
  const std::string warning = "The reply of " + name_ + " may be incomplete: " + cause;
  if (warnings_.size() < max_warnings && !contains(warnings_, warning))
    warnings_.push_back(warning);
}

std::vector<PromSeries> Prometheus::query(const std::string& expression,
                                          std::optional<double> time) {
  return request("query", expression, time ? "&time=" + time_text(*time) : "");
}

std::vector<PromSeries> Prometheus::query_range(const std::string& expression, double begin,
                                                double end, double step) {
  // VictoriaMetrics 1.79 flattens the last 30 s of a range, unless that reaches into the future.
  constexpr double flattened_seconds = 60;
  const double now = os::unix_time();
  const double asked =
      end > now - flattened_seconds ? std::max(end, now + flattened_seconds + step) : end;
  std::vector<PromSeries> all = request(
      "query_range", expression,
      "&start=" + time_text(begin) + "&end=" + time_text(asked) + "&step=" + time_text(step));
  for (PromSeries& series : all) {
    std::erase_if(series.points, [&](const PromPoint& point) { return point.time > end + 1e-3; });
  }
  std::erase_if(all, [](const PromSeries& series) { return series.points.empty(); });
  return all;
}

std::optional<std::string> find_label_clash(Prometheus& server,
                                            std::initializer_list<std::string_view> families,
                                            std::initializer_list<std::string_view> labels,
                                            const Period& window, const std::string& matchers) {
  std::vector<std::string> selectors;
  for (const std::string_view label : labels) {
    const std::string matcher =
        both("exported_" + std::string(label) + "!=\"\"", server.matching(matchers));
    selectors.push_back(over_time("last", selector(families, matcher), window.end - window.begin));
  }
  for (const PromSeries& series :
       server.query("topk(1," + text::join(selectors, " or ") + ")", window.end)) {
    for (const std::string_view label : labels) {
      if (series.label("exported_" + std::string(label)).empty()) continue;
      return "the scrape target " + series.label("instance") + " has a label `" +
             std::string(label) +
             "`, which replaces gwatt's. Rename it, or set `honor_labels: true` for its job";
    }
  }
  return std::nullopt;
}

}  // namespace gwatt::app

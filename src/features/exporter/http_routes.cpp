#include "features/exporter/http_routes.hpp"

#include "features/report/views/summary_views.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr int seconds_between_reloads = 15;

HttpResponse make_response(unsigned status, std::string_view type,
                           std::shared_ptr<const std::string> shared_body,
                           std::string suffix = {}) {
  return {status,
          {{"Content-Type", type},
           {"Cache-Control", "no-store"},
           {"X-Content-Type-Options", "nosniff"}},
          std::move(shared_body),
          std::move(suffix)};
}

HttpResponse text_response(unsigned status, std::string message) {
  return make_response(status, plain_text, nullptr, std::move(message) + "\n");
}

HttpResponse no_sample_response() {
  HttpResponse answer = text_response(503, "There is no sample yet.");
  answer.headers.emplace_back("Refresh", "2");
  return answer;
}

bool accepts_gzip(std::string_view accept_encoding) {
  return std::ranges::any_of(text::split(accept_encoding, ','), [](std::string_view entry) {
    const std::size_t end = std::min(entry.find(';'), entry.size());
    const std::string_view weight = entry.substr(std::min(entry.find('=', end) + 1, entry.size()));
    return text::lower(text::trim(entry.substr(0, end))) == "gzip" &&
           text::parse_number(text::trim(weight)) != 0.0;
  });
}

// Decoding stops at the first character that is not a base64 digit.
std::string from_base64(std::string_view encoded) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  unsigned count = 0;
  for (const char character : encoded.substr(0, encoded.find_first_not_of(digits))) {
    bits = (bits << 6U) | digits.find(character);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>((bits >> count) & 0xFFU);
  }
  return bytes;
}

// This check stops DNS rebinding, by which a web page could read the exporter through a browser.
bool names_this_host(std::string_view header, const std::string& own) {
  const bool is_v6 = header.starts_with('[');
  const std::string name = text::lower(is_v6 ? header.substr(1, header.find(']') - 1)
                                             : header.substr(0, header.find(':')));
  const bool is_loopback_address =
      name == "::1" ||
      (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
  return name.empty() || is_loopback_address || name == "localhost" || name == text::lower(own);
}

}  // namespace

HttpResponse HttpRoutes::answer(const HttpRequest& request) {
  if (security_ == nullptr) return route(request);
  security_->refresh();
  HttpResponse response = route(request);
  append_all(response.headers, security_->config().headers);
  return response;
}

HttpResponse HttpRoutes::route(const HttpRequest& request) {
  const std::string_view path = request.target.substr(0, request.target.find('?'));
  if (request.method != "GET" && request.method != "HEAD") {
    HttpResponse refusal = text_response(405, "gwatt only answers GET and HEAD.");
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }
  if (path == "/healthz" || path == "/livez") return health(path == "/healthz");
  const bool is_open =
      token_.empty() && !has_users() && (security_ == nullptr || security_->tls() == nullptr);
  if (own_host_ && is_open && !names_this_host(request.host, *own_host_)) {
    return text_response(403,
                         "This exporter is for localhost. Behind a proxy, give it --token-file.");
  }
  const WebSecurity::Login login = check_login(request.authorization);
  if (login == WebSecurity::Login::too_many_attempts)
    return text_response(429, "There have been too many wrong passwords. Try again in a moment.");
  if (login == WebSecurity::Login::refused) {
    HttpResponse refusal =
        text_response(401, token_.empty() ? "Send a user and a password."
                                          : "Send the token as a bearer token, or as a password.");
    if (!token_.empty()) refusal.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"gwatt\"");
    refusal.headers.emplace_back("WWW-Authenticate", "Basic realm=\"gwatt\"");
    return refusal;
  }
  HttpResponse found;
  if (path == "/metrics") {
    found = metrics();
  } else if (path == "/snapshot") {
    found = make_response(200, "application/json", exporter_.snapshot_json());
  } else if (path == "/") {
    found = page();
  } else {
    return text_response(404, "There are /metrics, /snapshot, /healthz, /livez and /.");
  }
  if (!found.shared_body) return no_sample_response();
  found.headers.emplace_back("Vary", "Accept-Encoding");
  if (accepts_gzip(request.accept_encoding)) compress(found, gzip_caches_[std::string(path)]);
  return found;
}

// The token is also accepted as a password, since a browser cannot send a bearer token.
WebSecurity::Login HttpRoutes::check_login(std::string_view authorization) {
  using enum WebSecurity::Login;
  if (token_.empty() && !has_users()) return accepted;
  const std::vector<std::string_view> parts = text::words(authorization);
  if (parts.size() != 2) return refused;
  const std::string scheme = text::lower(parts[0]), login = from_base64(parts[1]);
  if (scheme != "basic" && scheme != "bearer") return refused;
  const std::string secret(scheme == "basic" ? login.substr(login.find(':') + 1) : parts[1]);
  if (!token_.empty() && equals_in_constant_time(secret, token_)) return accepted;
  return scheme == "basic" && has_users()
             ? security_->check(login.substr(0, login.find(':')), secret)
             : refused;
}

HttpResponse HttpRoutes::health(bool needs_every_gpu) const {
  if (exporter_.is_fresh()) {
    const auto [unreadable, are_all] = exporter_.unreadable_gpus();
    if (needs_every_gpu ? unreadable.empty() : !are_all) return text_response(200, "ok");
    return text_response(503, "GPU " + text::number_ranges(unreadable) + " cannot be read.");
  }
  const std::optional<double> age = exporter_.age();
  return age ? text_response(503, "No sample for " + text::format_fixed(*age, 0) + " s.")
             : no_sample_response();
}

HttpResponse HttpRoutes::metrics() {
  SampleSet now;
  now.add({"gwatt_exporter_scrapes_total", "counter", "Requests for the metrics"}, {}, ++scrapes_);
  std::shared_ptr<const std::string> sampled = exporter_.metrics();
  if (const std::optional<double> age = exporter_.age())
    now.add({series::sample_age, "gauge", "Time since the last sample"}, {},
            rounded(*age, 1000).number());
  return make_response(200, "text/plain; version=0.0.4; charset=utf-8", std::move(sampled),
                       now.text({}, exporter_.common_labels()));
}

HttpResponse HttpRoutes::page() {
  const os::Instant begun = os::Clock::now();
  if (begun >= page_expires_at_) {
    page_ = nullptr;
    if (const auto summary = exporter_.summary()) {
      page_ = std::make_shared<const std::string>(summary_page(*summary, seconds_between_reloads));
      // Rendering takes at most a twentieth of the thread's time, so that scrapes are not starved.
      page_expires_at_ = begun + std::max<os::Duration>(20 * (os::Clock::now() - begun), 1s);
    }
  }
  return make_response(200, "text/html; charset=utf-8", page_);
}

void HttpRoutes::compress(HttpResponse& response, GzipCache& cache) {
  if (cache.source.lock() != response.shared_body) cache = {response.shared_body, std::nullopt};
  auto& gzip = cache.gzip ? *cache.gzip : cache.gzip.emplace(*response.shared_body);
  response.shared_body = gzip.bytes();
  response.body_suffix = gzip.ending_with(response.body_suffix);
  response.headers.emplace_back("Content-Encoding", "gzip");
}

}  // namespace gwatt::app

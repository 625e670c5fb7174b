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

// The running time does not reveal how much of the guess was right.
bool equals_in_constant_time(std::string_view guess, std::string_view secret) {
  std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size(); ++i) {
    difference |= std::size_t{static_cast<unsigned char>(guess[i])} ^
                  static_cast<unsigned char>(secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

HttpResponse HttpRoutes::answer(const HttpRequest& request) {
  const std::string_view path = request.target.substr(0, request.target.find('?'));
  if (request.method != "GET" && request.method != "HEAD") {
    HttpResponse refusal = text_response(405, "gwatt only answers GET and HEAD.");
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }
  if (path == "/healthz" || path == "/livez") return health(path == "/healthz");
  if (own_host_ && token_.empty() && !names_this_host(request.host, *own_host_)) {
    return text_response(403,
                         "This exporter is for localhost. Behind a proxy, give it --token-file.");
  }
  if (!is_authorized(request.authorization)) {
    HttpResponse refusal =
        text_response(401, "Send the token as a bearer token, or as a password.");
    refusal.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"gwatt\"");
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
bool HttpRoutes::is_authorized(std::string_view authorization) const {
  if (token_.empty()) return true;
  const std::vector<std::string_view> parts = text::words(authorization);
  if (parts.size() != 2) return false;
  const std::string scheme = text::lower(parts[0]);
  if (scheme != "basic") return scheme == "bearer" && equals_in_constant_time(parts[1], token_);
  const std::string login = from_base64(parts[1]);
  return equals_in_constant_time(login.substr(login.find(':') + 1), token_);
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
                       now.text());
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

#include "features/exporter/http_routes.hpp"

#include <algorithm>

#include "features/report/views/summary_views.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr int seconds_between_reloads = 15;

HttpResponse response(unsigned status, std::string_view type,
                      std::shared_ptr<const std::string> shared, std::string own = {}) {
  return {status,
          {{"Content-Type", type},
           {"Cache-Control", "no-store"},
           {"X-Content-Type-Options", "nosniff"}},
          std::move(shared),
          std::move(own)};
}

HttpResponse message(unsigned status, std::string words) {
  return response(status, plain_text, nullptr, std::move(words) + "\n");
}

HttpResponse starting() {
  HttpResponse answer = message(503, "There is no sample yet.");
  answer.headers.emplace_back("Refresh", "2");
  return answer;
}

bool takes_gzip(std::string_view accept_encoding) {
  return std::ranges::any_of(text::split(accept_encoding, ','), [](std::string_view entry) {
    const std::size_t end = std::min(entry.find(';'), entry.size());
    const std::string_view weight = entry.substr(std::min(entry.find('=', end) + 1, entry.size()));
    return text::lower(text::trim(entry.substr(0, end))) == "gzip" &&
           text::parse_number(text::trim(weight)) != 0.0;
  });
}

// A wrong character ends it.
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

// A page that points its own name at 127.0.0.1 could otherwise read this through a browser.
bool names_this_host(std::string_view header, const std::string& own) {
  const bool is_v6 = header.starts_with('[');
  const std::string name = text::lower(is_v6 ? header.substr(1, header.find(']') - 1)
                                             : header.substr(0, header.find(':')));
  const bool is_loopback_address =
      name == "::1" ||
      (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
  return name.empty() || is_loopback_address || name == "localhost" || name == text::lower(own);
}

// Its time does not tell how much of the guess was right.
bool is_same_secret(std::string_view guess, std::string_view secret) {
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
    HttpResponse refusal = message(405, "gwatt only answers GET and HEAD.");
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }
  if (path == "/healthz") return health();
  if (own_host_ && token_.empty() && !names_this_host(request.host, *own_host_)) {
    return message(403, "This exporter is for localhost. Behind a proxy, give it --token-file.");
  }
  if (!is_admitted(request.authorization)) {
    HttpResponse refusal = message(401, "Send the token as a bearer token, or as a password.");
    refusal.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"gwatt\"");
    refusal.headers.emplace_back("WWW-Authenticate", "Basic realm=\"gwatt\"");
    return refusal;
  }
  HttpResponse found;
  if (path == "/metrics") {
    found = metrics();
  } else if (path == "/snapshot") {
    found = response(200, "application/json", exporter_.snapshot_json());
  } else if (path == "/") {
    found = page();
  } else {
    return message(404, "There are /metrics, /snapshot, /healthz and /.");
  }
  if (!found.shared) return starting();
  found.headers.emplace_back("Vary", "Accept-Encoding");
  if (takes_gzip(request.accept_encoding)) pack(found, packed_[std::string(path)]);
  return found;
}

// A browser can send only a password.
bool HttpRoutes::is_admitted(std::string_view authorization) const {
  if (token_.empty()) return true;
  const std::vector<std::string_view> words = text::words(authorization);
  if (words.size() != 2) return false;
  const std::string scheme = text::lower(words[0]);
  if (scheme != "basic") return scheme == "bearer" && is_same_secret(words[1], token_);
  const std::string login = from_base64(words[1]);
  return is_same_secret(login.substr(login.find(':') + 1), token_);
}

HttpResponse HttpRoutes::health() const {
  if (exporter_.is_fresh()) return message(200, "ok");
  const std::optional<double> age = exporter_.age();
  return age ? message(503, "No sample for " + text::format_fixed(*age, 0) + " s.") : starting();
}

HttpResponse HttpRoutes::metrics() {
  SampleSet now;
  now.add({"gwatt_exporter_scrapes_total", "counter", "Requests for the metrics"}, {}, ++scrapes_);
  std::shared_ptr<const std::string> sampled = exporter_.metrics();
  if (const std::optional<double> age = exporter_.age())
    now.add({series::sample_age, "gauge", "Time since the last sample"}, {},
            rounded(*age, 1000).number());
  return response(200, "text/plain; version=0.0.4; charset=utf-8", std::move(sampled), now.text());
}

HttpResponse HttpRoutes::page() {
  const os::Instant begun = os::Clock::now();
  if (begun >= page_due_) {
    page_ = nullptr;
    if (const auto summary = exporter_.summary()) {
      page_ = std::make_shared<const std::string>(summary_page(*summary, seconds_between_reloads));
      // However often it is asked for, it leaves the thread to the scrapes.
      page_due_ = begun + std::max<os::Duration>(20 * (os::Clock::now() - begun), 1s);
    }
  }
  return response(200, "text/html; charset=utf-8", page_);
}

void HttpRoutes::pack(HttpResponse& response, Packed& packed) {
  if (!packed.gzip || packed.of.lock() != response.shared)
    packed = {response.shared, GzipStart(*response.shared)};
  response.shared = packed.gzip->bytes();
  response.own = packed.gzip->ending_with(response.own);
  response.headers.emplace_back("Content-Encoding", "gzip");
}

}  // namespace gwatt::app

// A small HTTP/1.1 server on one thread. docs/reference/serve.md states its limits.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "features/exporter/tls.hpp"
#include "lib/model/generic.hpp"

namespace gwatt::app {

struct HttpRequest {
  std::string_view method, target, authorization, accept_encoding, host;
};

struct HttpResponse {
  unsigned status = 200;
  std::vector<std::pair<std::string_view, std::string_view>> headers;
  /// The body is `shared_body`, which many responses may share and which may be null, followed by
  /// `body_suffix`.
  std::shared_ptr<const std::string> shared_body;
  std::string body_suffix;
};

class HttpServer : NonCopyable {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  /// Returns the context for a new connection, or null for plain HTTP.
  using GetTls = std::function<const TlsContext*()>;

  /// Starts to listen on every address of `host`, or on all addresses if that is empty. Throws
  /// Error.
  HttpServer(const std::string& host, unsigned short port, Handler handler, GetTls get_tls);
  ~HttpServer();

  /// Returns the first address with the port that was bound, such as `[::1]:9400`.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] bool is_on_loopback() const;

  /// Serves requests, and never returns.
  void run();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gwatt::app

// A small HTTP/1.1 server on one thread. docs/reference/serve.md states its limits.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/generic.hpp"

namespace gwatt::app {

struct HttpRequest {
  std::string_view method, target, authorization, accept_encoding, host;
};

struct HttpResponse {
  unsigned status = 200;
  std::vector<std::pair<std::string_view, std::string_view>> headers;
  /// The body is a part that many responses may share, if it is not null, and then its own.
  std::shared_ptr<const std::string> shared;
  std::string own;
};

class HttpServer : NonCopyable {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  /// Listens at once, on every address of the host's name; on all addresses for an empty one.
  /// Throws Error.
  HttpServer(const std::string& host, unsigned short port, Handler handler);
  ~HttpServer();

  /// The first address, with the port that was chosen, such as `[::1]:9400`.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] bool is_on_loopback() const;

  /// Never returns.
  void run();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace gwatt::app

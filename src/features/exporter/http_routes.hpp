// Answers the exporter's HTTP requests: authorisation, the routes, and gzip.
#pragma once

#include <map>
#include <optional>

#include "features/exporter/exporter.hpp"
#include "features/exporter/http_server.hpp"
#include "features/exporter/web_security.hpp"
#include "lib/os/clock.hpp"
#include "pipeline/formats/io/gzip.hpp"

namespace gwatt::app {

/// Only the server's thread may use this class.
class HttpRoutes {
 public:
  /// Without a token and without users in `security`, which may be null, everybody is admitted.
  /// REQUIRES: `exporter` and `security` outlive this object.
  HttpRoutes(Exporter& exporter, std::string token, WebSecurity* security = nullptr)
      : exporter_(exporter), token_(std::move(token)), security_(security) {}

  /// Unless there is a token or TLS or a user, refuses requests whose Host header names neither
  /// loopback nor `host`. This is for a server that listens on loopback.
  void restrict_host_header(std::string host) { own_host_ = std::move(host); }

  HttpResponse answer(const HttpRequest& request);

 private:
  /// A route's text, compressed once for all clients.
  struct GzipCache {
    std::weak_ptr<const std::string> source;
    std::optional<GzipStart> gzip;
  };

  HttpResponse route(const HttpRequest& request);
  WebSecurity::Login check_login(std::string_view authorization);
  [[nodiscard]] bool has_users() const {
    return security_ != nullptr && !security_->config().users.empty();
  }
  [[nodiscard]] HttpResponse health(bool needs_every_gpu) const;
  HttpResponse metrics();
  HttpResponse page();
  static void compress(HttpResponse& response, GzipCache& cache);

  Exporter& exporter_;
  std::string token_;
  WebSecurity* security_;
  std::optional<std::string> own_host_;
  double scrapes_ = 0;
  std::shared_ptr<const std::string> page_;
  os::Instant page_expires_at_;
  std::map<std::string, GzipCache, std::less<>> gzip_caches_;  ///< The key is the route's path.
};

}  // namespace gwatt::app

#pragma once

#include <map>
#include <optional>
#include "features/exporter/exporter.hpp"
#include "features/exporter/http_server.hpp"
#include "lib/os/clock.hpp"
#include "pipeline/formats/io/gzip.hpp"

namespace gwatt::app {

/// The exporter's routes. For the server's thread.
class HttpRoutes {
 public:
  /// An empty token lets everybody in. The exporter must outlive it.
  HttpRoutes(Exporter& exporter, std::string token)
      : exporter_(exporter), token_(std::move(token)) {}

  /// For a server on loopback: without a token, a request must name loopback or this host.
  void answer_only_to(std::string host) { own_host_ = std::move(host); }

  HttpResponse answer(const HttpRequest& request);

 private:
  /// A route's text, packed once for all who ask for it.
  struct Packed {
    std::weak_ptr<const std::string> of;
    std::optional<GzipStart> gzip;
  };

  [[nodiscard]] bool is_admitted(std::string_view authorization) const;
  [[nodiscard]] HttpResponse health() const;
  HttpResponse metrics();
  HttpResponse page();
  static void pack(HttpResponse& response, Packed& packed);

  Exporter& exporter_;
  std::string token_;
  std::optional<std::string> own_host_;
  double scrapes_ = 0;
  std::shared_ptr<const std::string> page_;
  os::Instant page_due_;
  std::map<std::string, Packed, std::less<>> packed_;  ///< By route.
};

}  // namespace gwatt::app

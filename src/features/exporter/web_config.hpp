// Reads a `--web.config.file`, in the format of Prometheus's exporter toolkit.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gwatt::app {

struct TlsSettings {
  enum class ClientAuth : std::uint8_t {
    none,
    request,
    require_any,
    verify_if_given,
    require_and_verify
  };

  std::string cert_file, key_file, client_ca_file;
  ClientAuth client_auth = ClientAuth::none;
  std::vector<std::string> client_names, cipher_suites, curves;
  int min_version = 0x303, max_version = 0x304;  ///< These are the numbers of TLS 1.2 and 1.3.
};

struct WebConfig {
  std::optional<TlsSettings> tls;
  std::map<std::string, std::string> users;  ///< Each has the bcrypt hash of a password.
  std::vector<std::pair<std::string, std::string>> headers;

  /// Returns whether it keeps unknown clients out.
  [[nodiscard]] bool demands_identity() const {
    return !users.empty() ||
           (tls && tls->client_auth == TlsSettings::ClientAuth::require_and_verify);
  }
};

/// Throws Error, also for a key that gwatt does not know, since that may be meant to keep somebody
/// out.
WebConfig read_web_config(const std::string& path);

}  // namespace gwatt::app

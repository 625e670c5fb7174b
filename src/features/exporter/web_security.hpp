// Keeps a `--web.config.file` in force: its certificate, its users and its headers.
#pragma once

#include "features/exporter/tls.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::app {

/// Only the server's thread may use this class.
class WebSecurity {
 public:
  enum class Login : std::uint8_t { accepted, refused, too_many_attempts };

  /// Throws Error.
  explicit WebSecurity(std::string path);

  /// Reads the configuration again if it, or a file that it names, has changed. If that fails, it
  /// warns and keeps the one before.
  void refresh();

  [[nodiscard]] const WebConfig& config() const { return config_; }
  /// Returns null without TLS.
  [[nodiscard]] const TlsContext* tls() const { return tls_.get(); }

  Login check(const std::string& user, const std::string& password);

 private:
  void load();
  [[nodiscard]] std::string file_versions() const;

  std::string path_, versions_;
  WebConfig config_;
  std::unique_ptr<TlsContext> tls_;
  bool is_loaded_ = false;
  /// bcrypt is slow on purpose, so each user's password is kept once it has been right.
  std::map<std::string, std::string> accepted_;
  os::Instant hashing_debt_until_;
};

/// The running time does not reveal how much of the guess was right. REQUIRES: `secret` is not
/// empty.
bool equals_in_constant_time(std::string_view guess, std::string_view secret);

}  // namespace gwatt::app

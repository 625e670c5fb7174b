#include "features/exporter/web_security.hpp"

#include <sys/stat.h>

#include "lib/os/shared_library.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// Returns an empty text if the system's library does not know that kind of hash.
std::string hashed(const std::string& password, const std::string& like) {
  static const os::SharedLibrary library({"libcrypt.so.1", "libcrypt.so.2"},
                                         "`basic_auth_users` needs libcrypt. Install `libxcrypt`");
  static char* (*const crypt)(const char*, const char*) = library["crypt"];
  const char* const hash = crypt(password.c_str(), like.c_str());
  return hash != nullptr && hash[0] == '$' ? hash : "";
}

}  // namespace

bool equals_in_constant_time(std::string_view guess, std::string_view secret) {
  std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size(); ++i) {
    difference |= std::size_t{static_cast<unsigned char>(guess[i])} ^
                  static_cast<unsigned char>(secret[i % secret.size()]);
  }
  return difference == 0;
}

WebSecurity::WebSecurity(std::string path) : path_(std::move(path)) {
  load();
  versions_ = file_versions();
}

void WebSecurity::load() {
  WebConfig config = read_web_config(path_);
  if (is_loaded_ && ((config_.demands_identity() && !config.demands_identity()) ||
                     config_.tls.has_value() != config.tls.has_value()))
    throw Error(Failure::failed,
                path_ + " now differs in TLS, or admits everybody. Restart gwatt for that");
  if (!config.users.empty() && hashed("", "$2b$04$" + std::string(22, '.')).empty())
    throw Error(Failure::failed,
                "this system's libcrypt has no bcrypt. Install `libxcrypt`, or use client "
                "certificates or --token-file");
  tls_ = config.tls ? std::make_unique<TlsContext>(*config.tls) : nullptr;
  config_ = std::move(config);
  accepted_.clear();
  is_loaded_ = true;
}

std::string WebSecurity::file_versions() const {
  const TlsSettings tls = config_.tls.value_or(TlsSettings());
  std::string versions;
  for (const std::string& path : {path_, tls.cert_file, tls.key_file, tls.client_ca_file}) {
    struct stat status{};
    stat(path.c_str(), &status);
    for (const long part : {static_cast<long>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
                            status.st_ctim.tv_nsec})
      versions.append(std::to_string(part)).append(" ");
  }
  return versions;
}

void WebSecurity::refresh() {
  if (const std::string now = file_versions(); std::exchange(versions_, now) == now) return;
  try {
    load();
  } catch (const Error& error) {
    warn(std::string("warning: the web configuration stays as it was: ") + error.what());
  }
}

// Wrong passwords get at most a fifth of the thread's time, so that they cannot starve a scraper.
// An unknown user takes as long as a known one.
WebSecurity::Login WebSecurity::check(const std::string& user, const std::string& password) {
  constexpr os::Duration max_debt = 5s;
  if (config_.users.empty() || password.empty() || password.find('\0') != std::string::npos)
    return Login::refused;
  if (const auto known = accepted_.find(user);
      known != accepted_.end() && equals_in_constant_time(password, known->second))
    return Login::accepted;
  const os::Instant begun = os::Clock::now();
  if (hashing_debt_until_ > begun + max_debt) return Login::too_many_attempts;
  const auto found = config_.users.find(user);
  const std::string& hash = (found != config_.users.end() ? found : config_.users.begin())->second;
  const bool is_right =
      equals_in_constant_time(hashed(password, hash), hash) && found != config_.users.end();
  hashing_debt_until_ = std::max(hashing_debt_until_, begun) + 5 * (os::Clock::now() - begun);
  if (is_right) accepted_[user] = password;
  return is_right ? Login::accepted : Login::refused;
}

}  // namespace gwatt::app

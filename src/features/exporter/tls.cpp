#include "features/exporter/tls.hpp"

#include <climits>

#include "lib/os/shared_library.hpp"

namespace gwatt::app {
namespace {

// The functions and numbers of OpenSSL's ABI, which are the same in 1.1.1 and 3. Its objects are
// opaque.
struct OpenSsl {
  static constexpr int pem_file = 1, verify_peer = 1, fail_without_certificate = 2;
  static constexpr int wants_read = 2, wants_write = 3;
  static constexpr int set_mode = 33, set_session_cache = 44, set_groups = 92,
                       set_min_version = 123, set_max_version = 124;
  static constexpr long partial_writes = 0x1, moving_buffer = 0x2, release_buffers = 0x10;
  static constexpr unsigned long no_tickets = 0x4000, server_preference = 0x400000,
                                 no_renegotiation = 0x40000000;
  static constexpr unsigned never_check_subject = 0x20, no_wildcards = 0x2;

  os::SharedLibrary library{{"libssl.so.3", "libssl.so.1.1"},
                            "TLS needs OpenSSL 1.1.1 or 3. Install the package `openssl`"};
  const void* (*server_method)() = library["TLS_server_method"];
  void* (*new_context)(const void*) = library["SSL_CTX_new"];
  void (*free_context)(void*) = library["SSL_CTX_free"];
  long (*control)(void*, int, long, const void*) = library["SSL_CTX_ctrl"];
  unsigned long (*set_options)(void*, unsigned long) = library["SSL_CTX_set_options"];
  int (*set_ticket_count)(void*, std::size_t) = library["SSL_CTX_set_num_tickets"];
  void (*set_password_callback)(void*, int (*)(char*, int, int,
                                               void*)) = library["SSL_CTX_set_default_passwd_cb"];
  int (*use_certificate)(void*, const char*) = library["SSL_CTX_use_certificate_chain_file"];
  int (*use_key)(void*, const char*, int) = library["SSL_CTX_use_PrivateKey_file"];
  int (*check_key)(const void*) = library["SSL_CTX_check_private_key"];
  int (*load_authority)(void*, const char*, const char*) = library["SSL_CTX_load_verify_locations"];
  void (*set_verify)(void*, int, int (*)(int, void*)) = library["SSL_CTX_set_verify"];
  int (*set_ciphers)(void*, const char*) = library["SSL_CTX_set_cipher_list"];
  const char* (*cipher_name)(const char*) = library["OPENSSL_cipher_name"];
  void* (*new_session)(void*) = library["SSL_new"];
  void (*free_session)(void*) = library["SSL_free"];
  int (*set_socket)(void*, int) = library["SSL_set_fd"];
  void (*set_server)(void*) = library["SSL_set_accept_state"];
  int (*read)(void*, void*, int) = library["SSL_read"];
  int (*write)(void*, const void*, int) = library["SSL_write"];
  int (*shutdown)(void*) = library["SSL_shutdown"];
  int (*error_of)(const void*, int) = library["SSL_get_error"];
  const void* (*verified_chain)(const void*) = library["SSL_get0_verified_chain"];
  void* (*chain_item)(const void*, int) = library["OPENSSL_sk_value"];
  int (*has_host)(void*, const char*, std::size_t, unsigned, char**) = library["X509_check_host"];
  int (*has_email)(void*, const char*, std::size_t, unsigned) = library["X509_check_email"];
  int (*has_address)(void*, const char*, unsigned) = library["X509_check_ip_asc"];
  unsigned long (*first_error)() = library["ERR_get_error"];
  const char* (*reason_of)(unsigned long) = library["ERR_reason_error_string"];
  void (*clear_errors)() = library["ERR_clear_error"];
};

const OpenSsl& openssl() {
  static const OpenSsl loaded;
  return loaded;
}

void require(bool holds, const std::string& what, const std::string& remedy) {
  const char* const reason = openssl().reason_of(openssl().first_error());
  openssl().clear_errors();
  if (!holds)
    throw Error(Failure::failed, "cannot use " + what +
                                     (reason != nullptr ? std::string(" (") + reason + ")" : "") +
                                     ". " + remedy);
}

// The configuration has Go's names. TLS 1.3's suites cannot be chosen there.
void choose_algorithms(void* context, const TlsSettings& settings) {
  const OpenSsl& ssl = openssl();
  std::string ciphers, curves;
  for (const std::string& suite : settings.cipher_suites) {
    const std::string name = ssl.cipher_name(suite.c_str());
    require(name != "(NONE)", "the cipher suite " + suite, "Correct or remove it");
    if (!name.starts_with("TLS_")) ciphers += (ciphers.empty() ? "" : ":") + name;
  }
  require(ssl.set_ciphers(context,
                          ciphers.empty() ? "ECDHE+AESGCM:ECDHE+CHACHA20" : ciphers.c_str()) == 1,
          "`cipher_suites`", "Name others");
  for (const std::string& curve : settings.curves)
    curves += (curves.empty() ? "" : ":") +
              (curve.starts_with("CurveP") ? "P-" + curve.substr(6) : curve);
  require(curves.empty() || ssl.control(context, OpenSsl::set_groups, 0, curves.c_str()) == 1,
          "`curve_preferences`", "Name CurveP256, CurveP384, CurveP521 or X25519");
}

}  // namespace

TlsContext::TlsContext(const TlsSettings& settings)
    : context_(openssl().new_context(openssl().server_method()), openssl().free_context),
      client_names_(settings.client_names) {
  using enum TlsSettings::ClientAuth;
  const OpenSsl& ssl = openssl();
  void* const context = context_.get();
  require(context != nullptr, "OpenSSL", "See whether `openssl version` works");
  ssl.control(context, OpenSsl::set_min_version, settings.min_version, nullptr);
  ssl.control(context, OpenSsl::set_max_version, settings.max_version, nullptr);
  ssl.control(context, OpenSsl::set_mode,
              OpenSsl::partial_writes | OpenSsl::moving_buffer | OpenSsl::release_buffers, nullptr);
  // A scraper keeps its connection, so sessions are not kept, and every client is verified anew.
  ssl.control(context, OpenSsl::set_session_cache, 0, nullptr);
  ssl.set_ticket_count(context, 0);
  ssl.set_options(context,
                  OpenSsl::no_tickets | OpenSsl::server_preference | OpenSsl::no_renegotiation);
  // Otherwise OpenSSL would ask for a key's password at the terminal.
  ssl.set_password_callback(context, [](char*, int, int, void*) { return -1; });
  choose_algorithms(context, settings);
  const std::string remedy = "It must be a PEM file that this user may read";
  require(ssl.use_certificate(context, settings.cert_file.c_str()) == 1,
          "the certificate " + settings.cert_file, remedy);
  require(ssl.use_key(context, settings.key_file.c_str(), OpenSsl::pem_file) == 1 &&
              ssl.check_key(context) == 1,
          "the key " + settings.key_file, remedy + ", with the certificate's key and no password");
  const std::string& authority = settings.client_ca_file;
  require(authority.empty() || ssl.load_authority(context, authority.c_str(), nullptr) == 1,
          "the authority " + authority, remedy);
  const TlsSettings::ClientAuth kind = settings.client_auth;
  const int demand =
      kind == require_any || kind == require_and_verify ? OpenSsl::fail_without_certificate : 0;
  int (*const accept_any)(int, void*) = [](int, void*) { return 1; };
  if (kind != none)
    ssl.set_verify(context, OpenSsl::verify_peer | demand,
                   kind == request || kind == require_any ? accept_any : nullptr);
}

TlsSession::TlsSession(const TlsContext& context, int socket)
    : session_(openssl().new_session(context.context_.get()), openssl().free_session),
      client_names_(context.client_names_) {
  if (!session_) throw std::bad_alloc();
  openssl().set_socket(session_.get(), socket);
  openssl().set_server(session_.get());
}

Transfer TlsSession::read(std::span<char> into) {
  openssl().clear_errors();
  const Transfer transfer =
      outcome(openssl().read(session_.get(), into.data(), static_cast<int>(into.size())));
  if (transfer.status != Transfer::Status::done) return transfer;
  if (!is_allowed_client()) return {};
  client_names_.clear();
  return transfer;
}

Transfer TlsSession::write(std::string_view bytes) {
  openssl().clear_errors();
  return outcome(openssl().write(session_.get(), bytes.data(),
                                 static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX))));
}

void TlsSession::end() { openssl().shutdown(session_.get()); }

Transfer TlsSession::outcome(int result) const {
  if (result > 0) return {Transfer::Status::done, static_cast<std::size_t>(result)};
  const int error = openssl().error_of(session_.get(), result);
  if (error == OpenSsl::wants_read) return {Transfer::Status::wants_read};
  return {error == OpenSsl::wants_write ? Transfer::Status::wants_write : Transfer::Status::failed};
}

bool TlsSession::is_allowed_client() const {
  if (client_names_.empty()) return true;
  const OpenSsl& ssl = openssl();
  void* const certificate = ssl.chain_item(ssl.verified_chain(session_.get()), 0);
  constexpr unsigned exactly = OpenSsl::never_check_subject | OpenSsl::no_wildcards;
  return certificate != nullptr && std::ranges::any_of(client_names_, [&](const std::string& name) {
           return ssl.has_host(certificate, name.c_str(), name.size(), exactly, nullptr) == 1 ||
                  ssl.has_email(certificate, name.c_str(), name.size(), exactly) == 1 ||
                  ssl.has_address(certificate, name.c_str(), 0) == 1;
         });
}

}  // namespace gwatt::app

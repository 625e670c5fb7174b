// The server's side of TLS on a non-blocking socket, through the system's OpenSSL 1.1 or 3, which
// is loaded only when it is needed.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "features/exporter/web_config.hpp"
#include "lib/model/generic.hpp"

namespace gwatt::app {

/// A certificate with its key, and the rules for clients.
class TlsContext : NonCopyable {
 public:
  /// Throws Error.
  explicit TlsContext(const TlsSettings& settings);

 private:
  friend class TlsSession;
  std::unique_ptr<void, void (*)(void*)> context_;
  std::vector<std::string> client_names_;
};

struct Transfer {
  enum class Status : std::uint8_t { done, wants_read, wants_write, failed };

  Status status = Status::failed;
  std::size_t bytes = 0;
};

class TlsSession : NonCopyable {
 public:
  /// The socket stays the caller's. The first `read` does the handshake.
  TlsSession(const TlsContext& context, int socket);

  Transfer read(std::span<char> into);
  /// After `wants_read` or `wants_write`, call it again with the same bytes.
  Transfer write(std::string_view bytes);
  /// Tells the client that nothing follows.
  void end();

 private:
  [[nodiscard]] Transfer outcome(int result) const;
  [[nodiscard]] bool is_allowed_client() const;

  std::unique_ptr<void, void (*)(void*)> session_;
  /// The client must have one of these names, unless there are none. A client that has is not
  /// checked again.
  std::vector<std::string> client_names_;
};

}  // namespace gwatt::app

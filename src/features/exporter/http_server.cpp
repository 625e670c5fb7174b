#include "features/exporter/http_server.hpp"

#include <sys/resource.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <list>
#include <map>

#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::app {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using TcpSocket = tcp::socket::rebind_executor<asio::io_context::executor_type>::other;
using TcpAcceptor = tcp::acceptor::rebind_executor<asio::io_context::executor_type>::other;

constexpr std::size_t max_header_size = 8192;
constexpr std::size_t max_connections = 512, descriptors_for_sampling = 128;
// A handshake takes some 50 KiB.
constexpr std::size_t max_tls_connections = 32;
// Each slow client can keep another body in memory. One sample has up to six bodies.
constexpr std::size_t max_bodies_in_flight = 12;
constexpr os::Duration request_timeout = 10s, write_timeout = 30s, idle_timeout = 150s;
constexpr os::Duration close_timeout = 2s;

std::size_t connection_limit() {
  rlimit files{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t spare =
      files.rlim_cur - std::min<rlim_t>(files.rlim_cur / 2, descriptors_for_sampling);
  return std::min<rlim_t>(max_connections, spare);
}

template <class Text>
std::string_view view_of(const Text& text) {
  return {text.data(), text.size()};
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(const std::string& host, unsigned short port, Handler handler, GetTls get_tls)
      : handler_(std::move(handler)), get_tls_(std::move(get_tls)) {
    if (get_tls_() != nullptr) connection_limit_ = std::min(connection_limit_, max_tls_connections);
    ErrorCode failure;
    std::vector<asio::ip::address> addresses{asio::ip::address_v6::any(),
                                             asio::ip::address_v4::any()};
    if (!host.empty()) {
      addresses.clear();
      for (const auto& entry : tcp::resolver(context_).resolve(host, "0", {}, failure)) {
        addresses.push_back(entry.endpoint().address());
      }
    }
    for (const asio::ip::address& address : addresses) {
      failure = listen_on({address, acceptors_.empty() ? port : first_endpoint().port()});
      // A machine may lack IPv6, and :: covers IPv4 too.
      if (failure == asio::error::address_in_use && acceptors_.empty()) break;
    }
    if (!acceptors_.empty()) return;
    const bool is_denied = failure == asio::error::access_denied;
    throw Error(
        is_denied ? Failure::no_permission : Failure::failed,
        "cannot listen on port " + std::to_string(port) + (host.empty() ? "" : " of " + host) +
            ": " + failure.message() + ". " +
            (failure == asio::error::address_in_use ? "Another exporter may have it. " : "") +
            "Name another with --listen HOST:PORT");
  }

  [[nodiscard]] tcp::endpoint first_endpoint() const { return acceptors_.front().local_endpoint(); }

  void run() {
    for (TcpAcceptor& acceptor : acceptors_) accept(acceptor);
    close_expired();
    context_.run();
  }

 private:
  struct Connection;
  using ConnectionPtr = std::shared_ptr<Connection>;
  using WriteHandler = std::function<void(ErrorCode, std::size_t)>;

  struct Connection {
    explicit Connection(TcpSocket accepted) : socket(std::move(accepted)) {}

    TcpSocket socket;
    std::optional<TlsSession> tls;
    std::list<ConnectionPtr>::iterator position;
    os::Instant deadline;
    std::string input;  ///< The input never exceeds `max_header_size`.
    std::string head;
    HttpResponse response;
  };

  ErrorCode listen_on(const tcp::endpoint& endpoint) {
    TcpAcceptor acceptor(context_);
    try {
      acceptor.open(endpoint.protocol());
      acceptor.set_option(TcpAcceptor::reuse_address(true));
      if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
      acceptor.bind(endpoint);
      acceptor.listen();
    } catch (const boost::system::system_error& error) {
      return error.code();
    }
    acceptors_.push_back(std::move(acceptor));
    return {};
  }

  void accept(TcpAcceptor& acceptor) {
    acceptor.async_accept([this, &acceptor](ErrorCode failure, TcpSocket socket) {
      if (failure && connections_.empty()) return paused_acceptors_.push_back(&acceptor);
      // The longest-idle connection makes room, so that idle clients cannot block a scraper.
      if (failure || connections_.size() >= connection_limit_) close(connections_.front());
      if (!failure) add_connection(std::move(socket));
      accept(acceptor);
    });
  }

  void add_connection(TcpSocket socket) {
    ErrorCode ignored;
    std::ignore = socket.set_option(tcp::no_delay(true), ignored);
    std::ignore = socket.non_blocking(true, ignored);
    const ConnectionPtr client =
        connections_.emplace_back(std::make_shared<Connection>(std::move(socket)));
    client->position = std::prev(connections_.end());
    extend_deadline(client, request_timeout);
    if (const TlsContext* const tls = get_tls_())
      client->tls.emplace(*tls, client->socket.native_handle());
    read(client, true);
  }

  void extend_deadline(const ConnectionPtr& client, os::Duration time) {
    client->deadline = os::Clock::now() + time;
    connections_.splice(connections_.end(), connections_, client->position);
  }

  void close(const ConnectionPtr& client) {
    if (!client->socket.is_open()) return;
    ErrorCode ignored;
    std::ignore = client->socket.close(ignored);
    release_body(*client);
    connections_.erase(client->position);
  }

  // This waits for input before it takes a buffer, so that an idle connection has none.
  void read(const ConnectionPtr& client, bool keeps_input) {
    // OpenSSL may hold input that the socket no longer shows.
    if (client->tls && keeps_input) return defer([this, client] { read_tls(client); });
    client->socket.async_wait(TcpSocket::wait_read, [this, client, keeps_input](ErrorCode failure) {
      if (failure) return close(client);
      std::array<char, max_header_size> bytes{};
      const std::size_t room = bytes.size() - client->input.size();
      const std::size_t size = client->socket.read_some(asio::buffer(bytes.data(), room), failure);
      if (failure && failure != asio::error::would_block) return close(client);
      if (failure || !keeps_input) return read(client, keeps_input);
      client->deadline = std::min(client->deadline, os::Clock::now() + request_timeout);
      client->input.append(bytes.data(), size);
      handle_request(client);
    });
  }

  void defer(std::function<void()> work) { asio::post(context_, std::move(work)); }

  void retry_tls(const ConnectionPtr& client, Transfer::Status status,
                 std::function<void()> retry) {
    if (status == Transfer::Status::failed) return close(client);
    client->socket.async_wait(
        status == Transfer::Status::wants_read ? TcpSocket::wait_read : TcpSocket::wait_write,
        [this, client, retry = std::move(retry)](ErrorCode failure) {
          failure ? close(client) : retry();
        });
  }

  void read_tls(const ConnectionPtr& client) {
    if (!client->socket.is_open() || !client->tls) return;
    std::array<char, max_header_size> bytes{};
    const Transfer got =
        client->tls->read(std::span(bytes).first(bytes.size() - client->input.size()));
    if (got.status != Transfer::Status::done)
      return retry_tls(client, got.status, [this, client] { read_tls(client); });
    client->deadline = std::min(client->deadline, os::Clock::now() + request_timeout);
    client->input.append(bytes.data(), got.bytes);
    handle_request(client);
  }

  // `written` counts the bytes of the head and the body that have gone already.
  void write_tls(const ConnectionPtr& client, std::size_t written, const WriteHandler& on_written) {
    if (!client->socket.is_open() || !client->tls) return;
    TlsSession& tls = *client->tls;
    const HttpResponse& response = client->response;
    std::size_t before = 0;
    for (const std::string_view part :
         {std::string_view(client->head),
          response.shared_body ? std::string_view(*response.shared_body) : "",
          std::string_view(response.body_suffix)}) {
      while (written < before + part.size()) {
        const Transfer sent = tls.write(part.substr(written - before));
        written += sent.bytes;
        if (sent.status != Transfer::Status::done)
          return retry_tls(client, sent.status, [this, client, written, on_written] {
            write_tls(client, written, on_written);
          });
      }
      before += part.size();
    }
    defer([on_written, written] { on_written({}, written); });
  }

  void handle_request(const ConnectionPtr& client) {
    if (client->input.empty()) return read(client, true);
    http::request_parser<http::empty_body> parser;
    parser.body_limit(UINT64_MAX);  // The parser stops at the end of the header anyway.
    ErrorCode failure;
    const std::size_t size = parser.put(asio::buffer(client->input), failure);
    if (failure == http::error::need_more && client->input.size() < max_header_size) {
      return read(client, true);
    }
    if (failure == http::error::need_more || failure == http::error::header_limit) {
      return reject(client, 431, "The request's header is past the limit of 8 KiB.\n");
    }
    if (!parser.is_header_done()) {
      return reject(client, 400, "That is not HTTP. For TLS, give gwatt --web.config.file.\n");
    }
    client->input.erase(0, size);
    client->input.shrink_to_fit();
    const auto& request = parser.get();
    HttpResponse response = handler_({view_of(request.method_string()), view_of(request.target()),
                                      view_of(request[http::field::authorization]),
                                      view_of(request[http::field::accept_encoding]),
                                      view_of(request[http::field::host])});
    // No route takes a body, so a request's body is never read.
    send(client, std::move(response), request.method() != http::verb::head,
         !failure && parser.is_done() && parser.keep_alive());
  }

  void reject(const ConnectionPtr& client, unsigned status, const std::string& message) {
    send(client, {status, {{"Content-Type", "text/plain; charset=utf-8"}}, nullptr, message}, true,
         false);
  }

  void send(const ConnectionPtr& client, HttpResponse response, bool has_body, bool keep_alive) {
    const auto shared_size = response.shared_body ? response.shared_body->size() : 0;
    std::string& head = client->head;
    head = "HTTP/1.1 " + std::to_string(response.status) + " ";
    head += view_of(http::obsolete_reason(http::int_to_status(response.status)));
    head += "\r\nContent-Length: " + std::to_string(shared_size + response.body_suffix.size());
    head += keep_alive ? "\r\nConnection: keep-alive" : "\r\nConnection: close";
    for (const auto& [name, value] : response.headers) {
      head.append("\r\n").append(name).append(": ").append(value);
    }
    head += "\r\n\r\n";
    client->response = has_body ? std::move(response) : HttpResponse();
    extend_deadline(client, write_timeout);
    hold_body(*client);
    const std::string* const shared = client->response.shared_body.get();
    const std::array<asio::const_buffer, 3> parts{
        asio::buffer(head), shared != nullptr ? asio::buffer(*shared) : asio::const_buffer(),
        asio::buffer(client->response.body_suffix)};
    const WriteHandler on_written = [this, client, keep_alive](ErrorCode failure, std::size_t) {
      if (failure || !client->socket.is_open()) return close(client);
      release_body(*client);
      extend_deadline(client, keep_alive && client->input.empty() ? idle_timeout : request_timeout);
      keep_alive ? handle_request(client) : half_close(client);
    };
    if (client->tls) return write_tls(client, 0, on_written);
    asio::async_write(client->socket, parts, on_written);
  }

  // Closing with input unread would reset the connection, and could take the response with it.
  void half_close(const ConnectionPtr& client) {
    ErrorCode ignored;
    if (client->tls) client->tls->end();
    std::ignore = client->socket.shutdown(TcpSocket::shutdown_send, ignored);
    client->input = {};
    extend_deadline(client, close_timeout);
    read(client, false);
  }

  void hold_body(const Connection& connection) {
    if (!connection.response.shared_body) return;
    ++clients_by_body_[connection.response.shared_body.get()];
    for (auto next = connections_.begin(); clients_by_body_.size() > max_bodies_in_flight;) {
      const ConnectionPtr client = *next++;
      const auto& body = client->response.shared_body;
      if (body && body != connection.response.shared_body) close(client);
    }
  }

  void release_body(Connection& connection) {
    const auto entry = clients_by_body_.find(connection.response.shared_body.get());
    if (entry != clients_by_body_.end() && --entry->second == 0) clients_by_body_.erase(entry);
    // The body can be freed, since a write that was cut off reads no more of it.
    connection.response.shared_body = nullptr;
  }

  void close_expired() {
    for (auto next = connections_.begin(); next != connections_.end();) {
      const ConnectionPtr client = *next++;
      if (client->deadline <= os::Clock::now()) close(client);
    }
    for (TcpAcceptor* const acceptor : std::exchange(paused_acceptors_, {})) accept(*acceptor);
    timer_.expires_after(1s);
    timer_.async_wait([this](ErrorCode /*never*/) { close_expired(); });
  }

  Handler handler_;
  GetTls get_tls_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  std::list<TcpAcceptor> acceptors_;
  /// These failed, and are retried later.
  std::vector<TcpAcceptor*> paused_acceptors_;
  std::size_t connection_limit_ = connection_limit();
  std::list<ConnectionPtr> connections_;  ///< The least recently active comes first.
  std::map<const std::string*, std::size_t> clients_by_body_;
};

HttpServer::HttpServer(const std::string& host, unsigned short port, Handler handler,
                       GetTls get_tls)
    : impl_(std::make_unique<Impl>(host, port, std::move(handler), std::move(get_tls))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const {
  const tcp::endpoint endpoint = impl_->first_endpoint();
  const std::string host = endpoint.address().to_string();
  return (endpoint.address().is_v6() ? "[" + host + "]" : host) + ":" +
         std::to_string(endpoint.port());
}

bool HttpServer::is_on_loopback() const { return impl_->first_endpoint().address().is_loopback(); }

void HttpServer::run() { impl_->run(); }

}  // namespace gwatt::app

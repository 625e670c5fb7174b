#include "features/exporter/http_server.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <list>
#include <map>

#include <array>
#include "lib/model/error.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::app {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::ip::tcp;
using Failed = boost::system::error_code;
using Socket = tcp::socket::rebind_executor<asio::io_context::executor_type>::other;
using Acceptor = tcp::acceptor::rebind_executor<asio::io_context::executor_type>::other;

constexpr std::size_t largest_header = 8192;
constexpr std::size_t most_connections = 512, descriptors_for_sampling = 128;
// Each slow reader can keep another text in memory. One sample has up to six.
constexpr std::size_t most_bodies_in_flight = 12;
constexpr os::Duration time_to_ask = 10s, time_to_read = 30s, time_to_idle = 150s;
constexpr os::Duration time_to_hang_up = 2s;

std::size_t connection_limit() {
  rlimit files{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t spare =
      files.rlim_cur - std::min<rlim_t>(files.rlim_cur / 2, descriptors_for_sampling);
  return std::min<rlim_t>(most_connections, spare);
}

template <class Text>
std::string_view view_of(const Text& text) {
  return {text.data(), text.size()};
}

HttpResponse refusal(unsigned status, std::string words) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, nullptr, std::move(words)};
}

}  // namespace

class HttpServer::Engine {
 public:
  explicit Engine(Handler handler) : handler_(std::move(handler)) {}

  void listen(const std::string& host, unsigned short port) {
    Failed failure;
    std::vector<asio::ip::address> addresses{asio::ip::address_v6::any(),
                                             asio::ip::address_v4::any()};
    if (!host.empty()) {
      addresses.clear();
      for (const auto& entry : tcp::resolver(context_).resolve(host, "0", {}, failure)) {
        addresses.push_back(entry.endpoint().address());
      }
    }
    for (const asio::ip::address& address : addresses) {
      failure = listen_on({address, acceptors_.empty() ? port : first().port()});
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

  [[nodiscard]] tcp::endpoint first() const { return acceptors_.front().local_endpoint(); }

  void run() {
    for (Acceptor& acceptor : acceptors_) accept(acceptor);
    sweep();
    context_.run();
  }

 private:
  struct Connection;
  using Link = std::shared_ptr<Connection>;

  struct Connection {
    explicit Connection(Socket accepted) : socket(std::move(accepted)) {}

    Socket socket;
    std::list<Link>::iterator place;
    os::Instant deadline;
    std::string input;  ///< Never more than `largest_header`.
    std::string head;
    HttpResponse response;
  };

  Failed listen_on(const tcp::endpoint& endpoint) {
    Acceptor acceptor(context_);
    try {
      acceptor.open(endpoint.protocol());
      acceptor.set_option(Acceptor::reuse_address(true));
      if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
      acceptor.bind(endpoint);
      acceptor.listen();
    } catch (const boost::system::system_error& error) {
      return error.code();
    }
    acceptors_.push_back(std::move(acceptor));
    return {};
  }

  void accept(Acceptor& acceptor) {
    acceptor.async_accept([this, &acceptor](Failed failure, Socket socket) {
      if (failure && connections_.empty()) return resting_.push_back(&acceptor);
      // The one that has done nothing for longest makes room, so idlers cannot lock a scraper out.
      if (failure || connections_.size() >= limit_) close(connections_.front());
      if (!failure) welcome(std::move(socket));
      accept(acceptor);
    });
  }

  void welcome(Socket socket) {
    Failed ignored;
    std::ignore = socket.set_option(tcp::no_delay(true), ignored);
    std::ignore = socket.non_blocking(true, ignored);
    const Link link = connections_.emplace_back(std::make_shared<Connection>(std::move(socket)));
    link->place = std::prev(connections_.end());
    allow(link, time_to_ask);
    read(link, true);
  }

  void allow(const Link& link, os::Duration time) {
    link->deadline = os::Clock::now() + time;
    connections_.splice(connections_.end(), connections_, link->place);
  }

  void close(const Link& link) {
    if (!link->socket.is_open()) return;
    Failed ignored;
    std::ignore = link->socket.close(ignored);
    release_body(*link);
    connections_.erase(link->place);
  }

  // An idle connection has no buffer.
  void read(const Link& link, bool is_wanted) {
    link->socket.async_wait(Socket::wait_read, [this, link, is_wanted](Failed failure) {
      if (failure) return close(link);
      std::array<char, largest_header> bytes{};
      const std::size_t room = bytes.size() - link->input.size();
      const std::size_t size = link->socket.read_some(asio::buffer(bytes.data(), room), failure);
      if (failure && failure != asio::error::would_block) return close(link);
      if (failure || !is_wanted) return read(link, is_wanted);
      link->deadline = std::min(link->deadline, os::Clock::now() + time_to_ask);
      link->input.append(bytes.data(), size);
      take_request(link);
    });
  }

  void take_request(const Link& link) {
    if (link->input.empty()) return read(link, true);
    http::request_parser<http::empty_body> parser;
    parser.body_limit(UINT64_MAX);  // It stops at the end of the header.
    Failed failure;
    const std::size_t size = parser.put(asio::buffer(link->input), failure);
    if (failure == http::error::need_more && link->input.size() < largest_header) {
      return read(link, true);
    }
    if (failure == http::error::need_more || failure == http::error::header_limit) {
      return send(link, refusal(431, "The request's header is past the limit of 8 KiB.\n"), true,
                  false);
    }
    if (!parser.is_header_done()) {
      return send(link, refusal(400, "That is not plain HTTP. gwatt speaks no TLS.\n"), true,
                  false);
    }
    link->input.erase(0, size);
    link->input.shrink_to_fit();
    const auto& request = parser.get();
    HttpResponse response = handler_({view_of(request.method_string()), view_of(request.target()),
                                      view_of(request[http::field::authorization]),
                                      view_of(request[http::field::accept_encoding]),
                                      view_of(request[http::field::host])});
    // No route takes a body, so one that has come is never read.
    send(link, std::move(response), request.method() != http::verb::head,
         !failure && parser.is_done() && parser.keep_alive());
  }

  void send(const Link& link, HttpResponse response, bool has_body, bool stays) {
    const auto shared_size = response.shared ? response.shared->size() : 0;
    std::string& head = link->head;
    head = "HTTP/1.1 " + std::to_string(response.status) + " ";
    head += view_of(http::obsolete_reason(http::int_to_status(response.status)));
    head += "\r\nContent-Length: " + std::to_string(shared_size + response.own.size());
    head += stays ? "\r\nConnection: keep-alive" : "\r\nConnection: close";
    for (const auto& [name, value] : response.headers) {
      head.append("\r\n").append(name).append(": ").append(value);
    }
    head += "\r\n\r\n";
    link->response = has_body ? std::move(response) : HttpResponse();
    allow(link, time_to_read);
    hold_body(*link);
    const std::string* const shared = link->response.shared.get();
    const std::array<asio::const_buffer, 3> parts{
        asio::buffer(head), shared != nullptr ? asio::buffer(*shared) : asio::const_buffer(),
        asio::buffer(link->response.own)};
    const std::function<void(Failed, std::size_t)> go_on = [this, link, stays](Failed failure,
                                                                               std::size_t) {
      if (failure || !link->socket.is_open()) return close(link);
      release_body(*link);
      allow(link, stays && link->input.empty() ? time_to_idle : time_to_ask);
      stays ? take_request(link) : hang_up(link);
    };
    asio::async_write(link->socket, parts, go_on);
  }

  // Closing with input unread would reset the connection, and could take the response with it.
  void hang_up(const Link& link) {
    Failed ignored;
    std::ignore = link->socket.shutdown(Socket::shutdown_send, ignored);
    link->input = {};
    allow(link, time_to_hang_up);
    read(link, false);
  }

  void hold_body(const Connection& connection) {
    if (!connection.response.shared) return;
    ++readers_[connection.response.shared.get()];
    for (auto next = connections_.begin(); readers_.size() > most_bodies_in_flight;) {
      const Link link = *next++;
      if (link->response.shared && link->response.shared != connection.response.shared) close(link);
    }
  }

  void release_body(Connection& connection) {
    const auto entry = readers_.find(connection.response.shared.get());
    if (entry != readers_.end() && --entry->second == 0) readers_.erase(entry);
    // A write that was cut off reads no more of it.
    connection.response.shared = nullptr;
  }

  void sweep() {
    for (auto next = connections_.begin(); next != connections_.end();) {
      const Link link = *next++;
      if (link->deadline <= os::Clock::now()) close(link);
    }
    for (Acceptor* const acceptor : std::exchange(resting_, {})) accept(*acceptor);
    timer_.expires_after(1s);
    timer_.async_wait([this](Failed /*never*/) { sweep(); });
  }

  Handler handler_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  std::list<Acceptor> acceptors_;
  std::vector<Acceptor*> resting_;  ///< After a failure that closing a connection cannot mend.
  std::size_t limit_ = connection_limit();
  std::list<Link> connections_;  ///< By when they last got anywhere, the oldest first.
  std::map<const std::string*, std::size_t> readers_;
};

HttpServer::HttpServer(const std::string& host, unsigned short port, Handler handler)
    : engine_(std::make_unique<Engine>(std::move(handler))) {
  engine_->listen(host, port);
}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const {
  const tcp::endpoint endpoint = engine_->first();
  const std::string host = endpoint.address().to_string();
  return (endpoint.address().is_v6() ? "[" + host + "]" : host) + ":" +
         std::to_string(endpoint.port());
}

bool HttpServer::is_on_loopback() const { return engine_->first().address().is_loopback(); }

void HttpServer::run() { engine_->run(); }

}  // namespace gwatt::app

#include "pipeline/progress/servers/listener.hpp"

#include <arpa/inet.h>

#include <map>

#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

struct ListeningSocket {
  std::string name;  ///< This is the target of a link to it in /proc.
  std::string host;  ///< For a socket on every address, this is the loopback's.
  bool has_every_address = false;
};

// The kernel prints an address as words of 32 bits, in the machine's byte order.
ListeningSocket socket_at(std::string_view digits, std::string_view inode) {
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < words.size() && 8 * i < digits.size(); ++i)
    words.at(i) = text::parse_integer<std::uint32_t>(digits.substr(8 * i, 8), 16).value_or(0);
  const bool is_ipv6 = digits.size() > 8;
  const bool has_every_address = words == decltype(words){};
  std::array<char, INET6_ADDRSTRLEN> printed{};
  inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, words.data(), printed.data(), printed.size());
  const char* const loopback = is_ipv6 ? "::1" : "127.0.0.1";
  const std::string host = has_every_address ? loopback : printed.data();
  return {"socket:[" + std::string(inode) + "]", is_ipv6 ? "[" + host + "]" : host,
          has_every_address};
}

// The tables list the listening sockets first.
std::vector<ListeningSocket> sockets_on(unsigned port) {
  constexpr std::size_t address_column = 1, state_column = 3, inode_column = 9;
  std::vector<ListeningSocket> sockets;
  for (const char* const path : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    const std::string table = os::read_file(path, 1U << 20U).text_or("");
    for (const std::string_view line : text::split(table, '\n')) {
      const std::vector<std::string_view> cells = text::words(line);
      if (cells.size() <= inode_column || cells[state_column] != "0A") continue;
      const std::vector<std::string_view> address = text::split(cells[address_column], ':');
      if (text::parse_integer<unsigned>(address.back(), 16) == port)
        sockets.push_back(socket_at(address.front(), cells[inode_column]));
    }
  }
  return sockets;
}

}  // namespace

bool Listener::is_open() const { return os::read_link(descriptor_path) == socket_name; }

std::optional<Listener> find_listener(unsigned pid, unsigned port) {
  const std::string directory = proc_directory(pid) + "/fd/";
  std::map<std::string, std::string> owned;
  for (const std::string& number : os::list_directory(directory)) {
    const std::string target = os::read_link(directory + number).value_or("");
    if (target.starts_with("socket:")) owned.try_emplace(target, directory + number);
  }
  const std::vector<ListeningSocket> sockets =
      owned.empty() ? std::vector<ListeningSocket>() : sockets_on(port);
  for (const ListeningSocket& own : sockets) {
    const auto may_take_the_request = [&](const ListeningSocket& other) {
      return !owned.contains(other.name) && (other.has_every_address || other.host == own.host);
    };
    if (owned.contains(own.name) && std::ranges::none_of(sockets, may_take_the_request))
      return Listener{own.host + ":" + std::to_string(port), owned.at(own.name), own.name};
  }
  return std::nullopt;
}

}  // namespace gwatt::app

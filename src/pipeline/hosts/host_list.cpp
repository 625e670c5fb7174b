#include "pipeline/hosts/host_list.hpp"

#include "lib/model/generic.hpp"
#include "lib/text/secrets.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/line_reader.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_host_bytes = 2048;

// ssh puts the user and the host into a ProxyCommand, so neither may begin with a dash.
bool is_ssh_destination(std::string_view entry) {
  const bool is_uri = entry.starts_with("ssh://");
  if (is_uri) entry.remove_prefix(entry.find("//") + 2);
  const auto is_allowed = [&](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view(is_uri ? "._-+@:[]" : "._-+@:").find(static_cast<char>(letter)) !=
               std::string_view::npos;
  };
  return !entry.empty() && std::ranges::all_of(entry, is_allowed) && !entry.starts_with('-') &&
         !entry.starts_with('@') && !entry.ends_with('@') && !text::contains(entry, "@-") &&
         !text::contains(entry, "[-");
}

RemoteHost remote_host_of(std::string_view entry) {
  const bool is_url = entry.starts_with("http://") || entry.starts_with("https://");
  const std::string name = text::without_credentials(std::string(entry));
  const std::string shown = "--hosts: '" + std::string(text::utf8_prefix(name, 80)) + "' ";
  if (entry.size() > max_host_bytes) throw Error(Failure::usage, shown + "is too long for a host");
  if (is_url) {
    for (const std::string_view page : {"/", "/metrics", "/snapshot"}) {
      if (entry.ends_with(page)) entry.remove_suffix(page.size());
    }
    return {text::without_credentials(std::string(entry)), std::string(entry) + "/snapshot"};
  }
  if (!is_ssh_destination(entry)) {
    throw Error(Failure::usage, shown +
                                    "is no host. Give one such as node7, ada@node7, "
                                    "ssh://node7:2222 or http://node7:9400");
  }
  if (std::ranges::count(entry, ':') == 1 && !entry.starts_with("ssh://")) {
    throw Error(Failure::usage,
                shown + "has a port. Put ssh:// before it, or http:// for `gwatt serve`");
  }
  return {std::string(entry), ""};
}

void add_hosts(std::string_view entries, std::vector<RemoteHost>& hosts) {
  for (const std::string_view word : text::words(entries)) {
    for (const std::string_view entry : text::split(word, ',')) {
      if (entry.empty()) continue;
      RemoteHost host = remote_host_of(entry);
      if (contains(hosts, host.name, &RemoteHost::name)) continue;
      if (hosts.size() == max_hosts) {
        throw Error(Failure::usage, "--hosts takes up to " + std::to_string(max_hosts) +
                                        " hosts. For more, use --prometheus");
      }
      hosts.push_back(std::move(host));
    }
  }
}

void add_hosts_of_file(const std::string& path, std::vector<RemoteHost>& hosts) {
  LineReader lines(path);
  while (const std::optional<std::string_view> line = lines.next()) {
    try {
      add_hosts(text::with_plain_spaces(line->substr(0, line->find('#'))), hosts);
    } catch (const Error& error) {
      throw Error(Failure::usage, lines.locate(lines.line_number(), error.what()));
    }
  }
}

}  // namespace

std::vector<RemoteHost> parse_hosts(std::string_view list) {
  std::vector<RemoteHost> hosts;
  for (const std::string_view part : text::split(list, ',')) {
    const std::string_view entry = text::trim(part);
    if (entry.starts_with('@')) {
      add_hosts_of_file(std::string(entry.substr(1)), hosts);
    } else {
      add_hosts(entry, hosts);
    }
  }
  if (hosts.empty())
    throw Error(Failure::usage, "--hosts names no host. Give a list such as node1,node2, or @FILE");
  return hosts;
}

}  // namespace gwatt::app

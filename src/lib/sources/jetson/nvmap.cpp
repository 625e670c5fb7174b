#include "lib/sources/jetson/nvmap.hpp"

#include <map>

#include "lib/text/strings.hpp"

namespace gwatt::jetson {

Listing<Process> read_nvmap(const SystemRoot& root, bool in_container) {
  using enum ProcessField;
  const Value table = root.file(nvmap_clients, std::size_t{1} << 20U);
  if (!table.present()) return {{}, table.reason()};
  if (!table.text()->starts_with("CLIENT")) return {{}, Reason::error};

  std::map<unsigned, std::pair<std::string, double>> names_and_kib;
  for (const std::string_view line : text::split(*table.text(), '\n')) {
    // The columns CLIENT PROCESS PID SIZE are read from the right, since a process's name may
    // contain spaces.
    const std::vector<std::string_view> words = text::words(line);
    if (words.size() < 4 || !words.back().ends_with('K')) continue;
    const auto id = text::parse_integer<unsigned>(words[words.size() - 2]);
    const auto kib =
        text::parse_integer<std::uint64_t>(words.back().substr(0, words.back().size() - 1));
    if (!id || *id == 0 || !kib) continue;
    auto& [name, total] = names_and_kib[*id];
    name = text::join({words.begin() + 1, words.end() - 2}, " ");
    total += static_cast<double>(*kib);
  }
  Listing<Process> listing{{}, std::nullopt};
  for (const auto& [id, client] : names_and_kib) {
    if (client.second == 0) continue;
    Process& process = listing.items.emplace_back();
    process[pid] = id;
    process[mem_used] = std::round(client.second / 1024);
    process[command] = client.first;
    if (in_container) process[user] = Reason::no_permission;  // The PID is the host's.
  }
  return listing;
}

}  // namespace gwatt::jetson

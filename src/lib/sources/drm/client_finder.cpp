#include "lib/sources/drm/client_finder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::drm {
namespace {

// A program opens its GPU in its first seconds, as a rule. A late one is found within a round.
constexpr auto youth = std::chrono::seconds(15);
constexpr double seconds_a_round = 20;
constexpr std::size_t least_walks = 16;

}  // namespace

std::vector<HeldClient> ClientFinder::find(os::Instant now,
                                           const std::set<std::string>& resting_nodes) {
  update_processes(now);
  std::map<std::pair<std::string, std::uint64_t>, HeldClient> clients;
  for (const auto& [pid, known] : processes_) {
    for (const auto& [path, node] : known.nodes) {
      if (resting_nodes.contains(node)) continue;
      std::optional<Client> client = parse_fdinfo(root_.file(path).text_or(""));
      if (!client) continue;
      const auto [entry, is_new] =
          clients.try_emplace({client->pci_address, client->id}, HeldClient{pid, *client});
      if (!is_new && known.seniority < processes_.at(entry->second.pid).seniority)
        entry->second.pid = pid;
    }
  }
  std::vector<HeldClient> found;
  found.reserve(clients.size());
  for (auto& [key, held] : clients) found.push_back(std::move(held));
  return found;
}

bool ClientFinder::was_refused() const {
  if (root_.is_real() && !processes_.contains(1)) return true;  // As under hidepid.
  return std::ranges::any_of(processes_, [](const auto& entry) { return entry.second.refused; });
}

void ClientFinder::update_processes(os::Instant now) {
  std::map<unsigned, Known> living;
  for (const std::string& name : os::list_directory(root_.path_of("/proc"))) {
    const auto pid = text::parse_integer<unsigned>(name);
    if (!pid) continue;
    const bool is_new = !living.insert(processes_.extract(*pid)).inserted;
    Known& known = living[*pid];
    if (is_new && last_update_) known.young_until = now + youth;
    if (is_new || now < known.young_until) walk(*pid, known);
  }
  processes_.swap(living);

  const std::optional<os::Instant> before = std::exchange(last_update_, now);
  if (!before) return;
  const double share = std::min(os::to_seconds(now - *before) / seconds_a_round, 1.0);
  const auto due = static_cast<std::size_t>(share * static_cast<double>(processes_.size()));
  auto next = processes_.upper_bound(walked_up_to_);
  for (std::size_t left = std::min(std::max(due, least_walks), processes_.size()); left > 0;
       --left, ++next) {
    if (next == processes_.end()) next = processes_.begin();
    walk(next->first, next->second);
    walked_up_to_ = next->first;
  }
}

void ClientFinder::walk(unsigned pid, Known& known) const {
  const std::string directory = proc_directory(pid);
  known.nodes.clear();
  const std::vector<std::string> links = root_.entries(directory + "/fd");
  bool hides_links = false;  // As from one who may read any directory, and trace nobody.
  // The link's text alone is read: following it could hang on a network file system.
  for (const std::string& link : links) {
    const std::optional<std::string> target = root_.link(link);
    hides_links = hides_links || (!target && errno == EACCES);
    if (target && text::contains(*target, "/dev/dri/"))
      known.nodes[directory + "/fdinfo/" + base_name(link)] = base_name(*target);
  }
  // Unlike access(), opening it counts a service's capabilities.
  const bool unlisted =
      links.empty() && !os::Descriptor(open(root_.path_of(directory + "/fd").c_str(),
                                            O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  known.refused = hides_links || (unlisted && errno == EACCES);
  if (unlisted && !known.refused) {  // A copied tree may have lost its links.
    for (const std::string& path : root_.entries(directory + "/fdinfo")) known.nodes[path] = "";
  }
  if (!known.nodes.empty()) known.seniority = seniority_of(pid);
}

// A parent is older than its forks. But the login manager only keeps a copy for the display server.
double ClientFinder::seniority_of(unsigned pid) const {
  const ProcessStat stat =
      parse_stat(root_.file(proc_directory(pid) + "/stat").text_or("")).value_or(ProcessStat());
  const bool only_keeps_it = stat.short_name == "systemd" || stat.short_name == "systemd-logind" ||
                             stat.short_name == "seatd";
  return only_keeps_it ? std::numeric_limits<double>::max() : stat.start_ticks.number().value_or(0);
}

}  // namespace gwatt::drm

#include "lib/sources/drm/client_finder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <limits>

#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::drm {
namespace {

// A program usually opens its GPU in its first seconds. One that does so later is found within one
// full scan.
constexpr auto new_process_period = std::chrono::seconds(15);
constexpr double seconds_per_full_scan = 20;
constexpr std::size_t min_scans_per_update = 16;

}  // namespace

std::vector<OwnedDrmClient> ClientFinder::find(os::Instant now,
                                               const std::set<std::string>& skipped_nodes) {
  update_processes(now);
  std::map<std::pair<std::string, std::uint64_t>, OwnedDrmClient> clients;
  for (const auto& [pid, process] : processes_) {
    for (const auto& [path, node] : process.nodes) {
      if (skipped_nodes.contains(node)) continue;
      std::optional<DrmClient> client = parse_fdinfo(root_.file(path).text_or(""));
      if (!client) continue;
      const auto [entry, is_new] =
          clients.try_emplace({client->pci_address, client->id}, OwnedDrmClient{pid, *client});
      if (!is_new && process.owner_rank < processes_.at(entry->second.pid).owner_rank)
        entry->second.pid = pid;
    }
  }
  std::vector<OwnedDrmClient> found;
  found.reserve(clients.size());
  for (auto& [key, held] : clients) found.push_back(std::move(held));
  return found;
}

bool ClientFinder::was_refused() const {
  // PID 1 is hidden, as under hidepid.
  if (root_.is_real() && !processes_.contains(1)) return true;
  return std::ranges::any_of(processes_, [](const auto& entry) { return entry.second.refused; });
}

void ClientFinder::update_processes(os::Instant now) {
  std::map<unsigned, ScannedProcess> living;
  for (const std::string& name : os::list_directory(root_.path_of("/proc"))) {
    const auto pid = text::parse_integer<unsigned>(name);
    if (!pid) continue;
    const bool is_new = !living.insert(processes_.extract(*pid)).inserted;
    ScannedProcess& process = living[*pid];
    if (is_new && last_update_) process.new_until = now + new_process_period;
    if (is_new || now < process.new_until) scan(*pid, process);
  }
  processes_.swap(living);

  const std::optional<os::Instant> before = std::exchange(last_update_, now);
  if (!before) return;
  const double share = std::min(os::to_seconds(now - *before) / seconds_per_full_scan, 1.0);
  const auto due = static_cast<std::size_t>(share * static_cast<double>(processes_.size()));
  auto next = processes_.upper_bound(scanned_up_to_);
  for (std::size_t left = std::min(std::max(due, min_scans_per_update), processes_.size());
       left > 0; --left, ++next) {
    if (next == processes_.end()) next = processes_.begin();
    scan(next->first, next->second);
    scanned_up_to_ = next->first;
  }
}

void ClientFinder::scan(unsigned pid, ScannedProcess& process) const {
  const std::string directory = proc_directory(pid);
  process.nodes.clear();
  const std::vector<std::string> links = root_.entries(directory + "/fd");
  // Links are hidden from a user who may read any directory but trace no process.
  bool hides_links = false;
  // Only the link's text is read, since following it could hang on a network file system.
  for (const std::string& link : links) {
    const std::optional<std::string> target = root_.link(link);
    hides_links = hides_links || (!target && errno == EACCES);
    if (target && text::contains(*target, "/dev/dri/"))
      process.nodes[directory + "/fdinfo/" + base_name(link)] = base_name(*target);
  }
  // Unlike access(), open() takes a service's capabilities into account.
  const bool unlisted =
      links.empty() && !os::Descriptor(open(root_.path_of(directory + "/fd").c_str(),
                                            O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  process.refused = hides_links || (unlisted && errno == EACCES);
  if (unlisted && !process.refused) {  // A copied tree may have lost its links.
    for (const std::string& path : root_.entries(directory + "/fdinfo")) process.nodes[path] = "";
  }
  if (!process.nodes.empty()) process.owner_rank = owner_rank_of(pid);
}

// The oldest process owns a file, since a parent is older than its forks. A login manager comes
// last, since it only keeps a copy for the display server.
double ClientFinder::owner_rank_of(unsigned pid) const {
  const ProcessStat stat =
      parse_stat(root_.file(proc_directory(pid) + "/stat").text_or("")).value_or(ProcessStat());
  const bool is_login_manager = stat.short_name == "systemd" ||
                                stat.short_name == "systemd-logind" || stat.short_name == "seatd";
  return is_login_manager ? std::numeric_limits<double>::max() : stat.start_ticks.number_or(0);
}

}  // namespace gwatt::drm

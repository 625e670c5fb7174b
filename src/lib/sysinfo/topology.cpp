#include "lib/sysinfo/cpu.hpp"

#include "lib/model/snapshot.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

struct CpuLocation {
  std::string socket, core;
};

std::string cpu_directory(unsigned cpu) {
  return "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
}

CpuLocation location_of(const SystemRoot& root, unsigned cpu,
                        const std::map<unsigned, CpuEntry>& entries) {
  const auto entry = entries.find(cpu);
  const auto listed = [&](std::string_view key, const std::string& otherwise) {
    return entry != entries.end() && entry->second.contains(key) ? entry->second.find(key)->second
                                                                 : otherwise;
  };
  const std::string directory = cpu_directory(cpu) + "/topology/";
  const std::string socket =
      root.text(directory + "physical_package_id").text_or(listed("physical id", "0"));
  // A core is identified by its list of threads, since its id repeats in each die or cluster.
  const std::string core =
      root.text(directory + "core_id").text_or(listed("core id", std::to_string(cpu)));
  return {socket, root.text(directory + "thread_siblings_list").text_or(socket + "/" + core)};
}

std::vector<NumaNode> read_nodes(const SystemRoot& root) {
  std::vector<NumaNode> nodes;
  for (const std::string& directory : root.entries("/sys/devices/system/node", "node")) {
    const auto number = text::parse_integer<unsigned>(base_name(directory).substr(4));
    if (!number) continue;
    const std::string memory = root.file(directory + "/meminfo").text_or("");
    const auto line =
        text::line_after(memory, "Node " + std::to_string(*number) + " MemTotal:").value_or("");
    const auto kibibytes = text::parse_number(line.substr(0, line.find(' ')));
    nodes.push_back({*number, parse_cpu_list(root.text(directory + "/cpulist").text_or("")),
                     kibibytes ? Value(std::round(*kibibytes / 1024)) : Value()});
  }
  std::ranges::sort(nodes, {}, &NumaNode::number);
  return nodes;
}

CpuCounts count(const std::set<unsigned>& cpus, const std::map<unsigned, CpuLocation>& locations,
                std::size_t nodes) {
  std::map<std::string, std::map<std::string, double>> threads;
  for (const unsigned cpu : cpus) ++threads[locations.at(cpu).socket][locations.at(cpu).core];
  if (threads.empty()) return {};
  double cores = 0, max_cores = 0, max_threads = 0;
  for (const auto& [socket, own] : threads) {
    cores += static_cast<double>(own.size());
    max_cores = std::max(max_cores, static_cast<double>(own.size()));
    for (const auto& [core, number] : own) max_threads = std::max(max_threads, number);
  }
  return {static_cast<double>(threads.size()),
          cores,
          static_cast<double>(cpus.size()),
          static_cast<double>(std::max<std::size_t>(nodes, 1)),
          max_cores,
          max_threads};
}

void read_caches(const SystemRoot& root, unsigned cpu, Topology& topology) {
  for (const std::string& cache : root.entries(cpu_directory(cpu) + "/cache", "index")) {
    const std::string size = root.text(cache + "/size").text_or("");
    const auto amount =
        text::parse_number(std::string_view(size).substr(0, size.find_first_of("KM")));
    if (!amount) continue;
    const double bytes = *amount * (size.ends_with('M')   ? bytes_per_mib
                                    : size.ends_with('K') ? 1024
                                                          : 1);
    const std::string level = root.text(cache + "/level").text_or("");
    const bool holds_code = root.text(cache + "/type").text_or("") == "Instruction";
    if (level == "1") (holds_code ? topology.l1_instruction : topology.l1_data) = bytes;
    if (level == "2" && !holds_code) topology.l2 = bytes;
    if (level == "3") topology.l3 = bytes;
  }
}

// Lists the directories from this process's own group upwards. In a container the path may not
// exist below the mount point, which is then the container's group.
std::vector<std::string> groups_above(const SystemRoot& root, std::string_view controller) {
  std::vector<std::string> directories;
  const std::string groups = root.file("/proc/self/cgroup").text_or("0::/");
  for (const std::string_view line : text::split(groups, '\n')) {
    const std::vector<std::string_view> parts = text::split(line, ':');
    if (parts.size() < 3) continue;
    const bool is_version_2 = parts[1].empty();
    if (!is_version_2 && !contains(text::split(parts[1], ','), controller)) continue;
    std::string mount = "/sys/fs/cgroup/" + std::string(parts[1]);
    if (!root.exists(mount)) mount = "/sys/fs/cgroup/" + std::string(controller);
    std::string_view path = line.substr(parts[0].size() + parts[1].size() + 2);
    if (text::contains(path, "/..")) path = "";
    for (; path.starts_with('/'); path = path.substr(0, path.rfind('/')))
      directories.push_back(mount + std::string(path));
    directories.push_back(mount);
  }
  return directories;
}

Value quota_in(const SystemRoot& root, const std::string& group) {
  std::string both = root.text(group + "/cpu.max").text_or("");
  if (both.empty()) {
    both = root.text(group + "/cpu.cfs_quota_us").text_or("") + " " +
           root.text(group + "/cpu.cfs_period_us").text_or("");
  }
  std::vector<std::string_view> numbers = text::words(both);
  numbers.resize(2);
  const auto quota = text::parse_number(numbers[0]);
  const auto period = text::parse_number(numbers[1]);
  return quota && period && *quota > 0 && *period > 0 ? Value(*quota / *period) : Value();
}

bool is_lower(const Value& candidate, const Value& lowest) {
  return candidate.present() && (!lowest.present() || candidate.number() < lowest.number());
}

}  // namespace

Topology read_topology(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries) {
  Topology topology;
  std::set<unsigned> online =
      parse_cpu_list(root.text("/sys/devices/system/cpu/online").text_or(""));
  if (online.empty()) {
    for (const auto& [number, entry] : entries) online.insert(number);
  }
  const std::string status = root.file("/proc/self/status").text_or("");
  topology.affinity = parse_cpu_list(text::line_after(status, "Cpus_allowed_list:").value_or(""));
  std::erase_if(topology.affinity, [&](unsigned cpu) { return !online.contains(cpu); });
  if (topology.affinity.empty()) topology.affinity = online;
  topology.nodes = read_nodes(root);

  // Before Linux 6.0, each cluster of an Arm board counts as a package.
  const bool is_one_chip = topology.nodes.size() <= 1 && !entries.empty() &&
                           entries.begin()->second.contains("CPU part");
  std::map<unsigned, CpuLocation> locations;
  for (const unsigned cpu : online) {
    locations[cpu] = location_of(root, cpu, entries);
    if (is_one_chip) locations[cpu].socket.clear();
  }
  const auto available_nodes = std::ranges::count_if(topology.nodes, [&](const NumaNode& node) {
    return std::ranges::any_of(node.cpus,
                               [&](unsigned cpu) { return topology.affinity.contains(cpu); });
  });
  topology.online = count(online, locations, topology.nodes.size());
  topology.available =
      count(topology.affinity, locations, static_cast<std::size_t>(available_nodes));
  if (!online.empty()) read_caches(root, *online.begin(), topology);
  return topology;
}

CgroupLimits read_limits(const SystemRoot& root) {
  CgroupLimits limits;
  for (const std::string& group : groups_above(root, "cpu")) {
    const Value quota = quota_in(root, group);
    if (!is_lower(quota, limits.cpu_quota)) continue;
    limits.cpu_quota = quota;
    const std::string counts = root.file(group + "/cpu.stat").text_or("");
    const auto periods = text::parse_number(text::line_after(counts, "nr_throttled").value_or(""));
    limits.throttled_periods = periods ? Value(*periods) : Value();
  }
  for (const std::string& group : groups_above(root, "memory")) {
    // Version 1 represents "no limit" as a number above this.
    constexpr double max_mebibytes = 1e10;
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      const Value limit = rounded(root.number(group + file, bytes_per_mib, 0, max_mebibytes));
      if (is_lower(limit, limits.ram_limit)) limits.ram_limit = limit;
    }
  }
  return limits;
}

Value lower_of(const Value& amount, const Value& limit) {
  return is_lower(limit, amount) ? limit : amount;
}

Value usable_cpus(const Topology& topology, const CgroupLimits& limits) {
  return lower_of(topology.available.threads, limits.cpu_quota);
}

}  // namespace gwatt::sysinfo

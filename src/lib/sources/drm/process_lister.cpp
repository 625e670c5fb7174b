#include "lib/sources/drm/process_lister.hpp"

#include <cstdio>

#include "lib/sources/drm/card.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::drm {
namespace {

constexpr auto min_window = std::chrono::milliseconds(40);

// Engines run in parallel, so the busiest one counts rather than their sum.
double busiest(const EngineShares& shares, std::initializer_list<std::string_view> engines) {
  double max_share = 0;
  for (const std::string_view engine : engines) {
    if (const auto found = shares.find(engine); found != shares.end())
      max_share = std::max(max_share, found->second);
  }
  return std::round(std::min(max_share, 1.0) * 1000) / 10;
}

double work_percent(const EngineShares& shares) {
  return busiest(shares, {"gfx", "compute", "render", "rcs", "ccs"});
}

// Returns the PCI address for each of KFD's GPU ids. The partitions of one MI300 share an address.
std::map<std::string, std::string> read_kfd_addresses(const SystemRoot& root) {
  std::map<std::string, std::string> addresses;
  for (const std::string& node : root.entries("/sys/class/kfd/kfd/topology/nodes")) {
    const std::string id = root.text(node + "/gpu_id").text_or("0");
    if (id == "0") continue;  // The node is a CPU.
    const std::string properties = root.text(node + "/properties").text_or("");
    const auto property = [&](std::string_view key) {
      return text::parse_integer<unsigned>(text::line_after(properties, key).value_or(""));
    };
    const auto location = property("location_id ");
    if (!location) continue;
    // A partition's number takes the place of the PCI function, which is 0 for a GPU.
    std::array<char, 32> address{};
    std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0",
                  property("domain ").value_or(0), *location >> 8U & 0xFFU,
                  *location >> 3U & 0x1FU);
    addresses[id] = address.data();
  }
  return addresses;
}

// Returns the bytes of GPU memory by PCI address and by the host's PID.
std::map<std::pair<std::string, unsigned>, double> read_kfd_memory(
    const SystemRoot& root, const std::map<std::string, std::string>& addresses) {
  std::map<std::pair<std::string, unsigned>, double> memory;
  for (const std::string& directory : root.entries("/sys/class/kfd/kfd/proc")) {
    const auto pid = text::parse_integer<unsigned>(base_name(directory));
    for (const auto& [id, address] : addresses) {
      // A process has a file for every GPU that it can see, used or not.
      const double bytes = root.number((directory + "/vram_").append(id)).number_or(0);
      if (pid && bytes > 0) memory[{address, *pid}] += bytes;
    }
  }
  return memory;
}

}  // namespace

void ProcessLister::discover() {
  // KFD lists the host's PIDs, so in a container only the processes' own files can be trusted.
  kfd_addresses_ = read_kfd_addresses(root_);
  in_container_ = root_.has_own_pids();
  if (in_container_) kfd_addresses_.clear();
  with_one_video_queue_.clear();
  for (const auto& [address, location] : cards_by_address(root_)) {
    // 12 is the hardware id of the video engine, VCN.
    if (root_.number(location.pci.directory + "/ip_discovery/die/0/12/0/major").number() >= 4.0)
      with_one_video_queue_.insert(address);
  }
}

ProcessLister::ClientHistory ProcessLister::advance(const DrmClient& client,
                                                    os::Instant now) const {
  const auto found = histories_.find({client.pci_address, client.id});
  if (found == histories_.end()) return {now, client.engines, std::nullopt};
  const ClientHistory& before = found->second;
  if (now - before.at < min_window) return before;

  ClientHistory after{now, client.engines, EngineShares()};
  for (auto& [name, engine] : after.engines) {
    const auto known = before.engines.find(name);
    // amdgpu leaves out an engine until it is used.
    const EngineUse earlier =
        known != before.engines.end() ? known->second : EngineUse{0, engine.total};
    engine.busy = std::max(engine.busy, earlier.busy);  // A counter may step back for a while.
    const double elapsed = engine.total ? static_cast<double>(*engine.total) -
                                              static_cast<double>(earlier.total.value_or(0))
                                        : os::to_seconds(now - before.at) * 1e9;
    if (elapsed <= 0) continue;
    (*after.shares)[name] = static_cast<double>(engine.busy - earlier.busy) / elapsed /
                            static_cast<double>(engine.capacity);
  }
  return after;
}

ProcessLister::DrmProcessUsages ProcessLister::gather(const std::set<std::string>& skipped_nodes) {
  DrmProcessUsages usages;
  std::map<ClientKey, ClientHistory> histories;
  const std::vector<OwnedDrmClient> clients = finder_.find(os::Clock::now(), skipped_nodes);
  const os::Instant now = os::Clock::now();
  for (const auto& [pid, client] : clients) {
    const ClientHistory& history = histories[{client.pci_address, client.id}] =
        advance(client, now);
    const bool ever_ran =
        std::ranges::any_of(client.engines, [](const auto& one) { return one.second.busy > 0; });
    if (client.device_bytes + client.host_bytes == 0 && !ever_ran)
      continue;  // The process has only opened the file.
    DrmProcessUsage& usage = usages[client.pci_address][pid];
    usage.device_bytes += client.device_bytes;
    usage.host_bytes += client.host_bytes;
    usage.reports_memory = usage.reports_memory || client.reports_memory;
    usage.reports_time = usage.reports_time || !client.engines.empty();
    usage.has_rate = usage.has_rate || history.shares.has_value();
    for (const auto& [engine, share] : history.shares.value_or(EngineShares()))
      usage.shares[engine] += share;
  }
  histories_ = std::move(histories);
  for (const auto& [key, bytes] : read_kfd_memory(root_, kfd_addresses_)) {
    DrmProcessUsage& usage = usages[key.first][key.second];
    // KFD and fdinfo count the same buffers.
    usage.device_bytes = std::max(usage.device_bytes, bytes);
    usage.reports_memory = usage.in_kfd = true;
  }
  return usages;
}

Process ProcessLister::describe(unsigned id, const DrmProcessUsage& usage, const Gpu& gpu) const {
  using enum ProcessField;
  Process process;
  process[pid] = id;
  if (usage.in_kfd) process[type] = std::string("compute");
  if (usage.reports_memory) {
    process[mem_used] = mebibytes(gpu.shares_host_memory() ? usage.host_bytes : usage.device_bytes);
    process[gtt_used] = mebibytes(usage.host_bytes);
  }
  if (!usage.reports_time) return process;
  const auto share = [&](double percent) {
    return usage.has_rate ? Value(percent) : Reason::pending;
  };
  // fdinfo does not count ROCm's work, so a zero would be wrong.
  if (!usage.in_kfd || work_percent(usage.shares) > 0)
    process[gpu_util] = share(work_percent(usage.shares));
  // Intel has one engine for both encoding and decoding. So has AMD from VCN 4 on, and calls it
  // `enc`.
  const bool has_one_queue = with_one_video_queue_.contains(gpu[GpuField::pci_address].text_or(""));
  process[enc_util] = share(busiest(usage.shares, {"enc", "enc_1", "video", "vcs"}));
  process[dec_util] =
      share(busiest(usage.shares, {has_one_queue ? "enc" : "dec", "jpeg", "video", "vcs"}));
  return process;
}

void ProcessLister::list(std::span<Gpu> gpus, const std::set<std::string>& skipped_nodes) {
  using enum GpuField;
  DrmProcessUsages usages = gather(skipped_nodes);
  const bool refused = in_container_ || finder_.was_refused();
  for (Gpu& one : gpus) {
    if (one[state].text_or("") != "ok" || one.processes.missing == Reason::asleep) continue;
    if (one[driver].text_or("") == "radeon") continue;  // This driver reports no clients.
    one.processes = {{}, std::nullopt};
    EngineShares total;
    bool timed = false;
    for (const auto& [id, usage] : usages[one[pci_address].text_or("")]) {
      one.processes.items.push_back(describe(id, usage, one));
      for (const auto& [engine, share] : usage.shares) total[engine] += share;
      timed = timed || usage.has_rate;
    }
    if (refused) one.processes.missing = Reason::no_permission;
    if (!refused && timed) fill_if_absent(one[gpu_util], work_percent(total));
  }
}

}  // namespace gwatt::drm

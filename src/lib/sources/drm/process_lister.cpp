#include "lib/sources/drm/process_lister.hpp"

#include <algorithm>

#include "lib/sources/drm/card.hpp"
#include "lib/sources/drm/kfd.hpp"

namespace gwatt::drm {
namespace {

constexpr auto shortest_window = std::chrono::milliseconds(40);

using Engines = std::initializer_list<std::string_view>;

// Engines run side by side, so the busiest counts, not their sum.
template <class Shares>
double busiest(const Shares& shares, Engines engines) {
  double most = 0;
  for (const std::string_view engine : engines) {
    if (const auto found = shares.find(engine); found != shares.end())
      most = std::max(most, found->second);
  }
  return std::round(std::min(most, 1.0) * 1000) / 10;
}

template <class Shares>
double work_percent(const Shares& shares) {
  return busiest(shares, {"gfx", "compute", "render", "rcs", "ccs"});
}

}  // namespace

void ProcessLister::discover() {
  // KFD's PIDs are the host's. In a container, the processes' own files are all there is to trust.
  kfd_addresses_ = read_kfd_addresses(root_);
  in_container_ = root_.has_own_pids();
  if (in_container_) kfd_addresses_.clear();
}

ProcessLister::History ProcessLister::advance(const Client& client, os::Instant now) const {
  const auto found = histories_.find({client.pci_address, client.id});
  if (found == histories_.end()) return {now, client.engines, std::nullopt};
  const History& before = found->second;
  if (now - before.at < shortest_window) return before;

  History after{now, client.engines, Shares()};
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

ProcessLister::Usages ProcessLister::gather(const std::set<std::string>& resting_nodes) {
  Usages usages;
  std::map<ClientKey, History> histories;
  const std::vector<HeldClient> clients = finder_.find(os::Clock::now(), resting_nodes);
  const os::Instant now = os::Clock::now();
  for (const auto& [pid, client] : clients) {
    const History& history = histories[{client.pci_address, client.id}] = advance(client, now);
    const bool ever_ran =
        std::ranges::any_of(client.engines, [](const auto& one) { return one.second.busy > 0; });
    if (client.device_bytes + client.host_bytes == 0 && !ever_ran)
      continue;  // It only opened the file.
    Usage& usage = usages[client.pci_address][pid];
    usage.device_bytes += client.device_bytes;
    usage.host_bytes += client.host_bytes;
    usage.tells_memory = usage.tells_memory || client.tells_memory;
    usage.tells_time = usage.tells_time || !client.engines.empty();
    usage.has_rate = usage.has_rate || history.shares.has_value();
    for (const auto& [engine, share] : history.shares.value_or(Shares()))
      usage.shares[engine] += share;
  }
  histories_ = std::move(histories);
  for (const auto& [key, bytes] : read_kfd_memory(root_, kfd_addresses_)) {
    Usage& usage = usages[key.first][key.second];
    usage.device_bytes = std::max(usage.device_bytes, bytes);  // Both count the same buffers.
    usage.tells_memory = usage.in_kfd = true;
  }
  return usages;
}

Process ProcessLister::describe(unsigned id, const Usage& usage, bool shared_memory) {
  using enum ProcessField;
  Process process;
  process[pid] = id;
  if (usage.in_kfd) process[type] = std::string("compute");
  if (usage.tells_memory) {
    process[mem_used] = mebibytes(shared_memory ? usage.host_bytes : usage.device_bytes);
    process[gtt_used] = mebibytes(usage.host_bytes);
  }
  if (!usage.tells_time) return process;
  const auto share = [&](double percent) {
    return usage.has_rate ? Value(percent) : Reason::pending;
  };
  // ROCm's work is not counted, so a zero would be a wrong number.
  if (!usage.in_kfd || work_percent(usage.shares) > 0)
    process[gpu_util] = share(work_percent(usage.shares));
  // Intel has one engine for both.
  process[enc_util] = share(busiest(usage.shares, {"enc", "enc_1", "video", "vcs"}));
  process[dec_util] = share(busiest(usage.shares, {"dec", "jpeg", "video", "vcs"}));
  return process;
}

void ProcessLister::list(std::span<Gpu> gpus, const std::set<std::string>& resting_nodes) {
  using enum GpuField;
  Usages usages = gather(resting_nodes);
  const bool refused = in_container_ || finder_.was_refused();
  for (Gpu& one : gpus) {
    if (one[state].text_or("") != "ok" || one.processes.missing == Reason::asleep) continue;
    if (one[driver].text_or("") == "radeon") continue;  // It describes no client.
    one.processes = {{}, std::nullopt};
    Shares total;
    bool timed = false;
    for (const auto& [id, usage] : usages[one[pci_address].text_or("")]) {
      one.processes.items.push_back(describe(id, usage, one[mem_scope].text_or("") == "shared"));
      for (const auto& [engine, share] : usage.shares) total[engine] += share;
      timed = timed || usage.has_rate;
    }
    if (refused) one.processes.missing = Reason::no_permission;
    if (!refused && timed) offer(one[gpu_util], work_percent(total));
  }
}

}  // namespace gwatt::drm

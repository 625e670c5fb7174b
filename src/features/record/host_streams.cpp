#include "features/record/host_streams.hpp"

#include "lib/health/xids.hpp"
#include "pipeline/hosts/host_stream.hpp"
#include "render/console.hpp"

namespace gwatt::app {

void stream_hosts(const SourceOptions& source, const StreamPlan& plan, bool watches_output,
                  const std::function<void(Tick)>& use) {
  struct HostState {
    std::uint64_t ticks = 0;
    std::string failure;
  };
  std::vector<HostState> hosts(source.hosts.size());
  const auto has_all = [&](const HostState& host) {
    return plan.count && host.ticks >= *plan.count;
  };
  const auto is_done = [&](const HostState& host) {
    return has_all(host) || !host.failure.empty();
  };
  HostStream stream(source, std::max<os::Duration>(plan.delay, 10ms));
  while (!plan.count || !std::ranges::all_of(hosts, is_done)) {
    if (watches_output) sleep_until(os::Clock::now());
    std::optional<HostStream::News> news = stream.next(os::Clock::now() + 1s);
    if (!news || has_all(hosts[news->host])) continue;
    HostState& host = hosts[news->host];
    const std::string& name = source.hosts[news->host].name;
    if (std::exchange(host.failure, news->failure) != news->failure)
      warn(name + (news->tick ? " is back" : ": " + news->failure));
    if (!news->tick) continue;
    const Snapshot& snapshot = news->tick->snapshot;
    if (++host.ticks == 1 && snapshot.gpus.empty())
      warn(name + ": " + why_host_has_no_gpu(snapshot));
    for (const XidEvent& event : snapshot.events)
      warn(name + ": GPU " + std::to_string(event.gpu) + ": " + health::xid_title(event.xid));
    use(std::move(*news->tick));
  }
  if (std::ranges::all_of(hosts, [](const HostState& host) { return host.ticks == 0; }))
    throw Error(Failure::absent, "no host has answered");
}

}  // namespace gwatt::app

#include "pipeline/origins/host_selection.hpp"

#include "lib/text/quantities.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_hosts_in_file = 4096, max_hosts_named = 20;

Snapshot host_identity_of(const Snapshot& snapshot) {
  Snapshot identity;
  identity.hostname = snapshot.hostname;
  if (!snapshot.gpus.empty())
    identity.gpus.emplace_back()[GpuField::uuid] = snapshot.gpus.front()[GpuField::uuid];
  return identity;
}

}  // namespace

std::optional<std::size_t> HostSelection::admit(const Snapshot& snapshot) {
  if (wanted_ && snapshot.hostname.text_or("") != *wanted_) {
    if (other_names_.size() < max_hosts_in_file)
      other_names_.insert(snapshot.hostname.text_or("no name"));
    return std::nullopt;
  }
  const std::size_t known = hosts_.size();
  const std::size_t before = std::exchange(current_, number_of(snapshot));
  const bool has_returned = current_ != before && current_ < known;
  if ((is_refusing() && current_ < known) || (policy_ == SeveralHosts::in_turn && has_returned))
    throw too_many_hosts();
  return is_refusing() ? std::nullopt : std::optional(current_);
}

std::size_t HostSelection::number_of(const Snapshot& snapshot) {
  for (std::size_t step = 0; step < hosts_.size(); ++step) {
    const std::size_t number = (current_ + step) % hosts_.size();
    Snapshot& host = hosts_[number];
    if (is_another_host(host, snapshot)) continue;
    if (snapshot.hostname.present() && (host.hostname != snapshot.hostname || host.gpus.empty()))
      host = host_identity_of(snapshot);
    return number;
  }
  if (hosts_.size() == max_hosts_in_file)
    throw Error(Failure::failed, "the file has over 4096 hosts. Choose one with --host");
  hosts_.push_back(host_identity_of(snapshot));
  return hosts_.size() - 1;
}

Error HostSelection::too_many_hosts() const {
  const auto names = mapped(hosts_, [](const Snapshot& host) { return host.hostname.text_or(""); });
  return {Failure::failed, "the file has readings of more than one host, " +
                               text::listed(names, max_hosts_named) +
                               ", and this command takes one. Choose it with --host"};
}

void HostSelection::finish() const {
  if (is_refusing()) throw too_many_hosts();
  if (!wanted_ || !hosts_.empty() || other_names_.empty()) return;
  throw Error(Failure::absent,
              "the file has no host '" + *wanted_ + "'. It has " +
                  text::listed({other_names_.begin(), other_names_.end()}, max_hosts_named));
}

bool begins_with_several_hosts(SourceOptions source) {
  // One host may answer for a while before the next has connected.
  constexpr int max_ticks = 100;
  source.from = source.plain_file();
  if (!source.from || source.host) return false;
  source.gpus.reset();
  source.several_hosts = SeveralHosts::mixed;
  try {
    const std::unique_ptr<Origin> file = open_origin(source);
    const std::optional<Tick> first = file->next({});
    for (int count = 1; first && count < max_ticks; ++count) {
      const std::optional<Tick> tick = file->next({});
      if (!tick) break;
      if (is_another_host(first->snapshot, tick->snapshot)) return true;
    }
    return false;
  } catch (const Error&) {
    return false;  // The command's own reading reports it.
  }
}

void refuse_alternating_hosts(SourceOptions source) {
  if (!begins_with_several_hosts(source)) return;
  source.from = source.plain_file();
  const std::unique_ptr<Origin> file = open_origin(source);
  for (std::size_t count = 0; count <= max_hosts_in_file; ++count) {
    if (!file->next({})) return;
  }
}

}  // namespace gwatt::app

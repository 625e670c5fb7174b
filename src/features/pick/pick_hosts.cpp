#include "features/pick/pick_hosts.hpp"

#include <thread>

#include "features/pick/free_gpus.hpp"
#include "features/pick/remote_launch.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/hosts/ask_hosts.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// Each round is a new login on every host.
constexpr os::Duration hosts_poll_interval = 10s;
// Each lost race means that another launch has got its GPUs.
constexpr int max_lost_races = 32;

struct HostOffer {
  /// This is the value for CUDA_VISIBLE_DEVICES. It is empty if the host has too few.
  std::string devices = {};
  std::string shortage = {};
  bool is_shared = false, is_simulated = false, has_gwatt = false;
  bool is_too_small = false;  ///< Waiting would not help.
};

std::vector<std::string> pick_words(const PickPlan& plan, const std::optional<std::string>& gpus) {
  std::vector<std::string> words{"gwatt", "pick", "-n", std::to_string(plan.count)};
  if (plan.free_mib) words.push_back("--free=" + text::format_fixed(*plan.free_mib, 3));
  if (gpus) words.push_back("--gpu=" + *gpus);
  return words;
}

// The value goes into a command's environment and a lock's name, and comes from the host.
bool is_device_list(std::string_view devices) {
  const auto is_allowed = [](unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) != 0 || letter == '-' || letter == ',');
  };
  return !devices.empty() && devices.size() < 65536 && std::ranges::all_of(devices, is_allowed);
}

// The host's own gwatt knows its reservations and leases. A host with free GPUs beats one that
// must share, so it is asked without --free first. Returns nothing if it does not start.
std::optional<HostOffer> offer_of_gwatt(RemoteShell& shell, PickPlan plan,
                                        const std::optional<std::string>& gpus) {
  const std::optional<double> free_mib = std::exchange(plan.free_mib, {});
  const os::Instant deadline = os::Clock::now() + max_answer_time;
  RemoteShell::Reply reply = shell.run(pick_words(plan, gpus), deadline);
  const bool has_not_started = reply.status != 0 && !text::contains(reply.output, "gwatt: ");
  if (has_not_started && shell.has_nvidia_smi()) return std::nullopt;
  HostOffer offer{.is_shared = reply.status != 0, .has_gwatt = true};
  plan.free_mib = free_mib;
  if (reply.status != 0 && free_mib) reply = shell.run(pick_words(plan, gpus), deadline);
  offer.is_too_small = text::contains(reply.output, too_small_words);
  offer.is_simulated = text::contains(reply.output, simulated_words);
  if (reply.status == 0) offer.devices = last_message(reply.output, SIZE_MAX);
  for (const std::string_view line : text::split(reply.output, '\n')) {
    if (line.starts_with("gwatt: ")) offer.shortage = last_message(line.substr(0, line.find(". ")));
  }
  if (offer.shortage.empty()) offer.shortage = last_message(reply.output);
  return offer;
}

HostOffer offer_by_readings(HostConnection& connection, const PickPlan& plan) {
  const Snapshot snapshot = snapshot_of(connection);
  std::vector<GpuCandidate> fitting =
      ranked(candidates_in(snapshot, {plan.count, plan.free_mib, {}}));
  if (RemoteShell* const shell = connection.shell(); shell != nullptr && !fitting.empty()) {
    if (!plan.command.empty() && !can_reserve_without_gwatt(*shell))
      throw Error(Failure::absent,
                  "reserving its GPUs needs gwatt there, or the flock of util-linux 2.28");
    const std::vector<std::string> taken = reserved_without_gwatt(*shell);
    std::erase_if(fitting,
                  [&](const GpuCandidate& one) { return contains(taken, visible_devices({one})); });
  }
  HostOffer offer{
      .shortage = "need " + text::counted(plan.count, "GPU") + ", and found " +
                  std::to_string(fitting.size()),
      .is_simulated = snapshot.simulated,
      .is_too_small = !snapshot.gpus.empty() && candidates_in(snapshot, {}).size() < plan.count};
  if (fitting.size() < plan.count) return offer;
  fitting.resize(plan.count);
  offer.devices = visible_devices(fitting);
  offer.is_shared = contains(fitting, GpuCandidate::Fit::shared, &GpuCandidate::fit);
  return offer;
}

std::vector<HostAnswer<HostOffer>> collect_offers(const SourceOptions& source,
                                                  const PickPlan& plan) {
  const auto ask = [plan, gpus = source.gpus](HostConnection& connection) {
    RemoteShell* const shell = connection.shell();
    if (shell == nullptr && !plan.command.empty())
      throw Error(Failure::usage, "an exporter cannot run a command. Name its host for SSH");
    std::optional<HostOffer> own;
    if (shell != nullptr && shell->has_gwatt()) own = offer_of_gwatt(*shell, plan, gpus);
    HostOffer offer = own ? std::move(*own) : offer_by_readings(connection, plan);
    if (!offer.devices.empty() && !is_device_list(offer.devices))
      throw Error(Failure::failed, "its answer names no GPUs");
    return offer;
  };
  return ask_hosts<HostOffer>(source, ask, [](const HostOffer& offer) {
    return !offer.devices.empty() && !offer.is_shared;
  });
}

// Among equal offers, the first in the list wins.
std::optional<std::size_t> best_offer(const std::vector<HostAnswer<HostOffer>>& offers) {
  for (const bool is_shared : {false, true}) {
    for (std::size_t host = 0; host < offers.size(); ++host) {
      const std::optional<HostOffer>& offer = offers[host].answer;
      if (offer && !offer->devices.empty() && offer->is_shared == is_shared) return host;
    }
  }
  return std::nullopt;
}

Error no_host_error(const std::string& message, const SourceOptions& source,
                    const std::vector<HostAnswer<HostOffer>>& offers) {
  std::vector<std::string> lines;
  lines.reserve(offers.size());
  for (const auto& [offer, failure] : offers)
    lines.push_back(source.hosts[lines.size()].name + ": " + (offer ? offer->shortage : failure));
  return {Failure::absent, message, std::move(lines)};
}

std::string why_none(const std::vector<HostAnswer<HostOffer>>& offers, const std::string& wanted,
                     const PickPlan& plan) {
  if (std::ranges::none_of(offers, [](const auto& one) { return one.answer.has_value(); }))
    return "no host could be asked for its GPUs";
  return "no host has " + wanted +
         (plan.seconds_to_wait ? ". Give a longer --timeout" : ". You can add --wait") +
         ", or ask for less";
}

// Returns nothing if another launch took the GPUs first.
std::optional<int> use_offer(const HostOffer& offer, const std::string& host,
                             const SourceOptions& source, const PickPlan& plan) {
  if (plan.command.empty()) {
    if (offer.is_simulated) warn(simulated_words);
    print(text::printable(host) + " " + offer.devices + "\n");
    return 0;
  }
  warn("running on " + host + (offer.has_gwatt ? "" : ", with " + offer.devices));
  std::vector<std::string> reserving = pick_words(plan, source.gpus);
  reserving.emplace_back("--");
  return launch_on_host(host, offer.has_gwatt ? reserving : reserve_without_gwatt(offer.devices),
                        plan.command);
}

}  // namespace

int pick_on_hosts(const SourceOptions& source, const PickPlan& plan) {
  const os::Instant deadline =
      os::Clock::now() + os::from_seconds(plan.seconds_to_wait.value_or(0));
  const std::string wanted =
      text::counted(plan.count, plan.free_mib ? "GPU" : "free GPU") +
      (plan.free_mib ? " with " + text::memory(*plan.free_mib) + " free" : "");
  int lost_races = 0;
  for (bool is_first = true;; is_first = false) {
    const std::vector<HostAnswer<HostOffer>> offers = collect_offers(source, plan);
    if (const std::optional<std::size_t> host = best_offer(offers)) {
      const HostOffer offer = offers[*host].answer.value_or(HostOffer());
      if (const auto status = use_offer(offer, source.hosts[*host].name, source, plan))
        return *status;
      if (++lost_races <= max_lost_races) continue;
    }
    const auto is_too_small = [](const auto& one) {
      return one.answer && one.answer->is_too_small;
    };
    if (std::ranges::all_of(offers, is_too_small))
      throw no_host_error("no host could ever have " + wanted + ". Ask for less", source, offers);
    if (os::Clock::now() >= deadline)
      throw no_host_error(why_none(offers, wanted, plan), source, offers);
    if (is_first) warn_of(no_host_error("waiting for a host with " + wanted, source, offers));
    const os::Instant next = std::min(os::Clock::now() + hosts_poll_interval, deadline);
    plan.command.empty() ? sleep_until(next) : std::this_thread::sleep_until(next);
  }
}

}  // namespace gwatt::app

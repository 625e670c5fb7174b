#include "lib/sources/nvml/probe_client.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <thread>

namespace gwatt::nvml {
namespace {

using namespace std::chrono_literals;
using os::Clock;
using Stage = StartFailure::Stage;

constexpr os::Duration stalled_after = 900ms;
constexpr os::Duration longest_exchange = 10s;
constexpr os::Duration retry_driver_after = 5s;
constexpr os::Duration retry_library_after = 60s;
constexpr os::Duration retry_crashing_after = 250ms;
constexpr os::Duration replace_silent_probe_after = 10s;
constexpr int most_crashes_in_a_row = 4;

// Quick calls may have to wait for all slow calls in flight, 21 ms each: a third of the interval.
int slow_calls_at_once(std::optional<os::Duration> interval) {
  constexpr std::int64_t most = 16;
  return static_cast<int>(interval ? std::clamp<std::int64_t>(*interval / 63ms, 1, most) : most);
}

// Utilisation is read in every sample, and the others where they are wanted.
bool tells_nothing(const Gpu& read) {
  using enum GpuField;
  return read[gpu_util].reason() == Reason::error &&
         std::ranges::none_of(std::array{mem_used, temp, power},
                              [&](GpuField field) { return read[field].present(); });
}

}  // namespace

ProbeClient::ProbeClient(std::string program, std::string library, os::Duration start_allowance)
    : program_(std::move(program)),
      library_(std::move(library)),
      start_allowance_(start_allowance),
      buffer_(largest_packet, '\0') {}

void ProbeClient::exchange(Request request, std::optional<os::Duration> interval) {
  // One that was slow to die would otherwise be a zombie until the next start.
  if (probe_ && (!listening_ || !probe_->ours())) release();
  read_packets();
  request.serial = request_.serial + 1;
  request.asked_at = Clock::now();
  request.slow_calls_at_once = slow_calls_at_once(interval);
  request_ = request;
  for (std::size_t gpu = 0; gpu < slots_.size(); ++gpu) {
    Slot& slot = slots_[gpu];
    if (!slot.awaited) slot.asked_at = request.asked_at;
    slot.awaited = slot.slow_awaited = request.gpus.test(gpu);
  }
  if (listening_) {
    send_request();
  } else {
    restart_if_due();
  }
  await_answers(interval);

  if (listening_ && !started_ && Clock::now() >= spawned_at_ + stalled_after + start_allowance_) {
    failure_ = {Stage::silence};
  }
  // A new probe might hang as it starts, so one is tried only when no GPU is left to lose.
  bool any_asked = false;
  bool all_silent = true;
  for (std::size_t gpu = 0; gpu < slots_.size(); ++gpu) {
    if (!request_.gpus.test(gpu)) continue;
    const os::Instant limit =
        silence_deadline(slots_[gpu], spawned_at_) + replace_silent_probe_after;
    any_asked = true;
    all_silent = all_silent && slots_[gpu].awaited && Clock::now() > limit;
  }
  if (listening_ && started_ && any_asked && all_silent) release();
}

void ProbeClient::release() {
  if (probe_ && (!probe_->ours() || probe_->end())) probe_.reset();
  listening_ = false;
}

GpuState ProbeClient::state(std::size_t gpu) const {
  const Slot& slot = slots_.at(gpu);
  if (slot.lost || (failure_ && failure_->stage <= Stage::driver)) return GpuState::lost;
  const os::Instant now = Clock::now();
  // Timed from its last word, not from the request, so that old values never pass for new ones.
  const bool silent = slot.awaited && now >= slot.heard_at + stalled_after;
  const bool stuck_in_slow_call = slot.slow_awaited && now >= heard_at_ + stalled_after;
  const bool only_crashes =
      crash_policy_.suspects(gpu, now) && tells_nothing(slot.cache.at(now, GpuState::ok));
  return silent || stuck_in_slow_call || only_crashes ? GpuState::stalled : GpuState::ok;
}

void ProbeClient::restart_if_due() {
  if (Clock::now() < next_start_) return;
  // One that cannot die is stuck in the kernel, where a second would only join it.
  const os::Instant deadline = Clock::now() + 20ms;
  while (probe_ && !probe_->end()) {
    if (Clock::now() >= deadline) return;
    std::this_thread::sleep_for(500us);
  }
  std::vector<std::string> arguments{library_};
  for (Slot& slot : slots_) {
    arguments.push_back(slot.cache.known(GpuField::uuid).text_or(""));
    slot.cache.drop_partial_lists();
    slot.attached = false;
  }
  probe_ = std::make_unique<os::HelperProcess>(program_, arguments, environment_);
  listening_ = true;
  started_ = false;
  spawned_at_ = Clock::now();
  send_request();
}

void ProbeClient::send_request() {
  for (std::size_t gpu = 0; gpu < slots_.size(); ++gpu) {
    request_.skipped_readers.at(gpu) = crash_policy_.resting(gpu, Clock::now());
  }
  // A failure means a dead or stopped probe, which the wait for its answer finds out.
  send(probe_->socket(), &request_, sizeof request_, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void ProbeClient::await_answers(std::optional<os::Duration> interval) {
  while (listening_) {
    const os::Instant deadline = patience(interval);
    if (Clock::now() >= deadline || !os::wait_readable(probe_->socket(), deadline)) return;
    read_packets();
    if (!listening_ && Clock::now() < deadline) restart_if_due();
  }
}

// Attaching to a GPU without persistence mode takes seconds.
os::Instant ProbeClient::silence_deadline(const Slot& slot, os::Instant since) const {
  const os::Instant deadline = std::max({since, slot.asked_at, slot.heard_at}) + stalled_after;
  return slot.attached ? deadline : deadline + start_allowance_;
}

os::Instant ProbeClient::patience(std::optional<os::Duration> interval) const {
  os::Instant quick = started_ ? os::Instant() : spawned_at_ + stalled_after + start_allowance_;
  os::Instant slow;
  for (const Slot& slot : slots_) {
    if (slot.awaited) {
      quick = std::max(quick, silence_deadline(slot, spawned_at_));
    } else if (slot.slow_awaited) {
      slow = heard_at_ + stalled_after;  // It may be waiting its turn while others make progress.
    }
  }
  const os::Instant begun = request_.asked_at;
  if (!interval)
    return std::min(std::max(quick, slow), begun + longest_exchange + start_allowance_);
  const os::Duration quick_share = std::max<os::Duration>(*interval * 4 / 5, 20ms);
  // At a quick pace slow readings are left to the next sample, so that lines come evenly.
  const os::Duration slow_share = *interval < 500ms ? 0ms : *interval / 2;
  return std::max(std::min(quick, begun + quick_share), std::min(slow, begun + slow_share));
}

void ProbeClient::read_packets() {
  while (listening_) {
    const ssize_t size = recv(probe_->socket(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    // A probe that died with a request unread gives one reset, and after it its last words.
    if (size < 0 && (errno == EINTR || errno == ECONNRESET)) continue;
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) {
      on_probe_gone();
      return;
    }
    heard_at_ = Clock::now();
    try {
      handle(PacketReader(std::string_view(buffer_.data(), static_cast<std::size_t>(size))));
    } catch (const std::out_of_range&) {
      on_probe_gone();
    }
  }
}

void ProbeClient::handle(PacketReader packet) {
  switch (const auto topic = packet.take<Topic>()) {
    case Topic::started: {
      const std::size_t count = std::min<std::size_t>(packet.take<unsigned>(), most_gpus);
      simulated_ = packet.take<bool>();
      started_ = true;
      failure_.reset();
      while (slots_.size() < count) {
        const bool wanted = request_.gpus.test(slots_.size());
        Slot& slot = slots_.emplace_back();
        slot.asked_at = slot.heard_at = heard_at_;
        slot.awaited = slot.slow_awaited = wanted;
      }
      return;
    }
    case Topic::bad_setup:
      give_up({Stage::setup, Status::success, packet.take_value().text_or("")});
      return;
    case Topic::no_library:
      give_up({Stage::library, Status::success, packet.take_value().text_or("")});
      return;
    case Topic::no_driver: give_up({Stage::driver, packet.take<Status>()}); return;
    case Topic::crashed: {
      const auto gpu = packet.take<std::uint8_t>();
      const auto reader = packet.take<std::uint8_t>();
      crash_policy_.blame(gpu, reader, heard_at_);
      // With a culprit to leave out, the next probe will get further, and is started at once.
      if (reader < most_readers) crashes_in_a_row_ = 0;
      on_probe_gone();
      return;
    }
    default: handle_for_gpu(topic, packet);
  }
}

void ProbeClient::handle_for_gpu(Topic topic, PacketReader& packet) {
  const auto gpu = packet.take<unsigned>();
  Slot& slot = slots_.at(gpu);
  // Attaching is no sign of health: the call after it may crash or hang every time.
  if (topic != Topic::attached) slot.heard_at = heard_at_;
  switch (topic) {
    case Topic::attached:
      if (!std::exchange(slot.attached, true)) slot.asked_at = heard_at_;
      return;
    case Topic::readings: slot.cache.take_readings(packet); return;
    case Topic::processes: slot.cache.take_processes(packet); return;
    case Topic::mig: slot.cache.take_mig(packet); return;
    case Topic::xid: {
      const auto time = packet.take<double>();
      const auto xid = packet.take<std::uint64_t>();
      slot.cache.count_xid(xid);
      events_.push_back({time, static_cast<int>(gpu), xid});
      return;
    }
    case Topic::answered: {
      const bool current = packet.take<std::uint64_t>() == request_.serial;
      const bool complete = packet.take<bool>();
      slot.lost = packet.take<bool>();
      slot.cache.take_readings(packet);
      if (current) slot.awaited = false;
      if (current && complete) slot.slow_awaited = false;
      if (std::ranges::none_of(slots_, &Slot::slow_awaited)) crashes_in_a_row_ = 0;
      return;
    }
    default: throw std::out_of_range("unknown topic");
  }
}

void ProbeClient::on_probe_gone() {
  release();
  if (++crashes_in_a_row_ < most_crashes_in_a_row) return;
  crashes_in_a_row_ = 0;
  next_start_ = Clock::now() + retry_crashing_after;
  if (!started_) failure_ = {Stage::crash};
}

void ProbeClient::give_up(StartFailure failure) {
  release();
  failure_ = std::move(failure);
  next_start_ =
      Clock::now() + (failure_->stage == Stage::library ? retry_library_after : retry_driver_after);
}

}  // namespace gwatt::nvml

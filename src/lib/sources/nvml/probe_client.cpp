#include "lib/sources/nvml/probe_client.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <thread>

namespace gwatt::nvml {
namespace {

using os::Clock;

constexpr os::Duration stalled_after = 900ms;
constexpr os::Duration max_exchange_time = 10s;
constexpr os::Duration retry_driver_after = 5s;
constexpr os::Duration retry_library_after = 60s;
constexpr os::Duration retry_crashing_after = 250ms;
constexpr os::Duration replace_silent_probe_after = 10s;
constexpr int max_consecutive_crashes = 4;

// Quick calls may have to wait for all slow calls in flight, which take 21 ms each. That wait is
// limited to a third of the interval.
int slow_calls_at_once(std::optional<os::Duration> interval) {
  constexpr std::int64_t max_calls = 16;
  return static_cast<int>(interval ? std::clamp<std::int64_t>(*interval / 63ms, 1, max_calls)
                                   : max_calls);
}

// Utilisation is read in every sample, and the other fields only if they are wanted.
bool has_no_readings(const Gpu& read) {
  using enum GpuField;
  return read[gpu_util].reason() == Reason::error &&
         std::ranges::none_of(std::array{mem_used, temp, power},
                              [&](GpuField field) { return read[field].present(); });
}

}  // namespace

ProbeClient::ProbeClient(std::string program, std::string library, os::Duration extra_start_time)
    : program_(std::move(program)),
      library_(std::move(library)),
      extra_start_time_(extra_start_time),
      buffer_(max_packet_size, '\0') {}

void ProbeClient::exchange(ProbeRequest request, std::optional<os::Duration> interval,
                           std::optional<os::Instant> deadline) {
  deadline_ = deadline;
  // This reaps a probe that was slow to die, which would otherwise be a zombie until the next
  // start.
  if (probe_ && (!listening_ || !probe_->ours())) release();
  read_packets();
  request.serial = request_.serial + 1;
  request.asked_at = Clock::now();
  request.slow_calls_at_once = slow_calls_at_once(interval);
  if (interval && *interval >= 500ms)
    request.max_delay = std::min<os::Duration>(*interval / 20, 50ms);
  request_ = request;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    ProbedGpu& probed = gpus_[gpu];
    if (!probed.awaited) probed.asked_at = request.asked_at;
    probed.awaited = probed.slow_awaited = request.gpus.test(gpu);
  }
  if (listening_) {
    send_request();
  } else {
    restart_if_due();
  }
  await_answers(interval);

  if (listening_ && !started_ &&
      Clock::now() >= deadline.value_or(spawned_at_ + stalled_after + extra_start_time_)) {
    failure_ = {StartStage::silence};
  }
  // A new probe might hang as it starts, so the old one is replaced only when every GPU is silent.
  bool any_asked = false;
  bool all_silent = true;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    if (!request_.gpus.test(gpu)) continue;
    const os::Instant limit =
        silence_deadline(gpus_[gpu], spawned_at_) + replace_silent_probe_after;
    any_asked = true;
    all_silent = all_silent && gpus_[gpu].awaited && Clock::now() > limit;
  }
  if (listening_ && started_ && any_asked && all_silent) release();
}

void ProbeClient::release() {
  if (probe_ && (!probe_->ours() || probe_->end())) probe_.reset();
  listening_ = false;
}

GpuState ProbeClient::state(std::size_t gpu) const {
  const ProbedGpu& probed = gpus_.at(gpu);
  if (probed.lost || (failure_ && failure_->stage <= StartStage::driver)) return GpuState::lost;
  const os::Instant now = Clock::now();
  // Silence is timed from the GPU's last message rather than from the request, so that old values
  // are never taken for new ones.
  const bool silent = probed.awaited && now >= probed.last_message_at + stalled_after;
  const bool stuck_in_slow_call = probed.slow_awaited && now >= last_message_at_ + stalled_after;
  const bool only_crashes = crash_policy_.crashed_repeatedly(gpu, now) &&
                            has_no_readings(probed.cache.at(now, GpuState::ok));
  const bool is_late = deadline_ && probed.slow_awaited && now >= *deadline_;
  if (silent || stuck_in_slow_call || only_crashes || is_late) return GpuState::stalled;
  return probed.refuses_all ? GpuState::unreadable : GpuState::ok;
}

void ProbeClient::restart_if_due() {
  if (Clock::now() < next_start_) return;
  // A probe that cannot die is stuck in the kernel, where a second one would get stuck too.
  const os::Instant deadline = Clock::now() + 20ms;
  while (probe_ && !probe_->end()) {
    if (Clock::now() >= deadline) return;
    std::this_thread::sleep_for(500us);
  }
  std::vector<std::string> arguments{library_};
  for (ProbedGpu& probed : gpus_) {
    arguments.push_back(probed.cache.known(GpuField::uuid).text_or(""));
    probed.cache.drop_partial_lists();
    probed.attached = false;
  }
  probe_ = std::make_unique<os::HelperProcess>(program_, arguments, environment_);
  listening_ = true;
  started_ = false;
  spawned_at_ = Clock::now();
  send_request();
}

void ProbeClient::send_request() {
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    request_.skipped_readers.at(gpu) = crash_policy_.disabled_readers(gpu, Clock::now());
  }
  // A failed send means that the probe is dead or stopped, which the wait for its answer detects.
  send(probe_->socket(), &request_, sizeof request_, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void ProbeClient::await_answers(std::optional<os::Duration> interval) {
  // Each answer would wake this thread, and a quick driver gives them all within a moment.
  if (listening_) std::this_thread::sleep_for(request_.max_delay / 20);
  while (listening_) {
    const os::Instant deadline = answer_deadline(interval);
    if (Clock::now() >= deadline || !os::wait_readable(probe_->socket(), deadline)) return;
    read_packets();
    if (!listening_ && Clock::now() < deadline) restart_if_due();
  }
}

// Attaching to a GPU without persistence mode takes seconds.
os::Instant ProbeClient::silence_deadline(const ProbedGpu& probed, os::Instant since) const {
  const os::Instant deadline =
      std::max({since, probed.asked_at, probed.last_message_at}) + stalled_after;
  return probed.attached ? deadline : deadline + extra_start_time_;
}

os::Instant ProbeClient::answer_deadline(std::optional<os::Duration> interval) const {
  if (deadline_)
    return !started_ || contains(gpus_, true, &ProbedGpu::slow_awaited) ? *deadline_
                                                                        : os::Instant();
  os::Instant quick = started_ ? os::Instant() : spawned_at_ + stalled_after + extra_start_time_;
  os::Instant slow;
  for (const ProbedGpu& probed : gpus_) {
    if (probed.awaited) {
      quick = std::max(quick, silence_deadline(probed, spawned_at_));
    } else if (probed.slow_awaited) {
      // The GPU may be waiting for its turn while others make progress.
      slow = last_message_at_ + stalled_after;
    }
  }
  const os::Instant begun = request_.asked_at;
  if (!interval)
    return std::min(std::max(quick, slow), begun + max_exchange_time + extra_start_time_);
  const os::Duration quick_share = std::max<os::Duration>(*interval * 4 / 5, 20ms);
  // With a short interval, slow readings are left to the next sample, so that samples come evenly.
  const os::Duration slow_share = *interval < 500ms ? 0ms : *interval / 2;
  return std::max(std::min(quick, begun + quick_share), std::min(slow, begun + slow_share));
}

void ProbeClient::read_packets() {
  while (listening_) {
    const ssize_t size = recv(probe_->socket(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    // A probe that died with a request unread gives one ECONNRESET, followed by its last messages.
    if (size < 0 && (errno == EINTR || errno == ECONNRESET)) continue;
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) {
      on_probe_gone();
      return;
    }
    last_message_at_ = Clock::now();
    try {
      handle(PacketReader(std::string_view(buffer_.data(), static_cast<std::size_t>(size))));
    } catch (const std::out_of_range&) {
      on_probe_gone();
    }
  }
}

void ProbeClient::handle(PacketReader packet) {
  switch (const auto type = packet.take<ProbeMessageType>()) {
    case ProbeMessageType::started: {
      const std::size_t count = std::min<std::size_t>(packet.take<unsigned>(), max_gpus);
      simulated_ = packet.take<bool>();
      started_ = true;
      failure_.reset();
      while (gpus_.size() < count) {
        const bool wanted = request_.gpus.test(gpus_.size());
        ProbedGpu& probed = gpus_.emplace_back();
        probed.asked_at = probed.last_message_at = last_message_at_;
        probed.awaited = probed.slow_awaited = wanted;
      }
      return;
    }
    case ProbeMessageType::bad_setup:
      give_up({StartStage::setup, Status::success, packet.take_value().text_or("")});
      return;
    case ProbeMessageType::no_library:
      give_up({StartStage::library, Status::success, packet.take_value().text_or("")});
      return;
    case ProbeMessageType::no_driver: give_up({StartStage::driver, packet.take<Status>()}); return;
    case ProbeMessageType::crashed: {
      const auto gpu = packet.take<std::uint8_t>();
      const auto reader = packet.take<std::uint8_t>();
      crash_policy_.record_crash(gpu, reader, last_message_at_);
      // If the crashing reader is known, the next probe will skip it and get further, so it starts
      // at once.
      if (reader < max_readers) consecutive_crashes_ = 0;
      on_probe_gone();
      return;
    }
    default: handle_for_gpu(type, packet);
  }
}

void ProbeClient::handle_for_gpu(ProbeMessageType type, PacketReader& packet) {
  const auto gpu = packet.take<unsigned>();
  ProbedGpu& probed = gpus_.at(gpu);
  // Attaching does not show that the GPU is healthy, since the next call may always crash or hang.
  if (type != ProbeMessageType::attached) probed.last_message_at = last_message_at_;
  switch (type) {
    case ProbeMessageType::attached:
      if (!std::exchange(probed.attached, true)) probed.asked_at = last_message_at_;
      return;
    case ProbeMessageType::readings: probed.cache.take_readings(packet); return;
    case ProbeMessageType::processes: probed.cache.take_processes(packet); return;
    case ProbeMessageType::mig: probed.cache.take_mig(packet); return;
    case ProbeMessageType::xid: {
      const auto time = packet.take<double>();
      const auto xid = packet.take<std::uint64_t>();
      if (probed.cache.count_xid(xid, time)) events_.push_back({time, static_cast<int>(gpu), xid});
      return;
    }
    case ProbeMessageType::answered: {
      const bool current = packet.take<std::uint64_t>() == request_.serial;
      const bool complete = packet.take<bool>();
      probed.lost = packet.take<bool>();
      probed.needs_reset = packet.take<bool>();
      probed.refuses_all = packet.take<bool>();
      probed.cache.take_readings(packet);
      if (current) probed.awaited = false;
      if (current && complete) probed.slow_awaited = false;
      if (std::ranges::none_of(gpus_, &ProbedGpu::slow_awaited)) consecutive_crashes_ = 0;
      return;
    }
    default: throw std::out_of_range("unknown topic");
  }
}

void ProbeClient::on_probe_gone() {
  release();
  if (++consecutive_crashes_ < max_consecutive_crashes) return;
  consecutive_crashes_ = 0;
  next_start_ = Clock::now() + retry_crashing_after;
  if (!started_) failure_ = {StartStage::crash};
}

void ProbeClient::give_up(StartFailure failure) {
  release();
  failure_ = std::move(failure);
  next_start_ = Clock::now() +
                (failure_->stage == StartStage::library ? retry_library_after : retry_driver_after);
}

}  // namespace gwatt::nvml

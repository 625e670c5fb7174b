#include "lib/sources/nvml/probe/scheduler.hpp"

#include <algorithm>
#include <span>

namespace gwatt::nvml {
namespace {

constexpr auto presumed_hung_after = std::chrono::milliseconds(400);

}  // namespace

void Scheduler::submit(const Request& request) {
  std::unique_lock lock(mutex_);
  request_ = request;
  const os::Instant now = os::Clock::now();
  for (std::size_t gpu = 0; gpu < most_gpus; ++gpu) {
    Lane& lane = lanes_.at(gpu);
    lane.has_request = request.gpus.test(gpu);
    if (!lane.has_request || gpu >= lanes_in_use_) continue;
    if (lane.doing == Doing::nothing || lane.doing == Doing::waiting) {
      lane.doing = Doing::quick_calls;
      lane.since = now;
    }
  }
  const std::size_t lanes = lanes_in_use_;
  lock.unlock();  // Or each worker would wake only to wait for it.
  for (std::size_t gpu = 0; gpu < lanes; ++gpu) {
    if (request.gpus.test(gpu)) lanes_.at(gpu).changed.notify_one();
  }
}

Request Scheduler::next_request(std::size_t gpu) {
  std::unique_lock lock(mutex_);
  lanes_in_use_ = std::max(lanes_in_use_, gpu + 1);
  Lane& lane = lanes_.at(gpu);
  if (!lane.has_request) {
    lane.doing = Doing::nothing;
    lane.in_line_since.reset();
    grant_turns();
    lane.changed.wait(lock, [&] { return lane.has_request; });
  }
  lane.has_request = false;
  lane.doing = Doing::quick_calls;
  lane.since = os::Clock::now();
  return request_;
}

bool Scheduler::await_slow_turn(std::size_t gpu) {
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_.at(gpu);
  if (!lane.in_line_since) lane.in_line_since = os::Clock::now();
  if (lane.has_request) return false;
  lane.doing = Doing::waiting;
  grant_turns();
  lane.changed.wait(lock, [&] { return lane.doing != Doing::waiting; });
  return lane.doing == Doing::slow_call;
}

bool Scheduler::reclaim_turns() {
  const std::lock_guard lock(mutex_);
  grant_turns();
  return std::ranges::any_of(std::span(lanes_).first(lanes_in_use_),
                             [](const Lane& lane) { return lane.doing == Doing::waiting; });
}

void Scheduler::grant_turns() {
  const std::span lanes = std::span(lanes_).first(lanes_in_use_);
  const os::Instant now = os::Clock::now();
  int free_turns = request_.slow_calls_at_once;
  for (const Lane& lane : lanes) {
    if (now - lane.since >= presumed_hung_after) continue;
    if (lane.doing == Doing::quick_calls) return;
    if (lane.doing == Doing::slow_call) --free_turns;
  }
  for (; free_turns > 0; --free_turns) {
    Lane* first = nullptr;
    for (Lane& lane : lanes) {
      if (lane.doing != Doing::waiting) continue;
      if (first == nullptr || lane.in_line_since < first->in_line_since) first = &lane;
    }
    if (first == nullptr) return;
    first->doing = Doing::slow_call;
    first->since = now;
    first->in_line_since.reset();
    first->changed.notify_one();
  }
}

}  // namespace gwatt::nvml

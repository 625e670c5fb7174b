#include "features/exporter/fault_counters.hpp"

#include <algorithm>

#include "lib/model/throttle.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t most_kinds_of_xid = 64;

constexpr MetricFamily throttle{series::throttle, "gauge",
                                "1 while this cause holds the clocks down"};
constexpr MetricFamily throttle_time{series::throttle_time, "counter",
                                     "Time in which this cause held the clocks down"};
constexpr MetricFamily xid_errors{series::xid_errors, "counter",
                                  "Xid errors of this number since the exporter began"};
constexpr MetricFamily xid_time{series::xid_time, "gauge",
                                "When an Xid of this number was last noticed"};

const TimedCause* timed(std::string_view cause) {
  const auto* const found = std::ranges::find(timed_causes, cause, &TimedCause::cause);
  return found != timed_causes.end() ? found : nullptr;
}

}  // namespace

// The rarer causes get their series when they first occur.
void FaultCounters::add(const Gpu& gpu, double seconds) {
  const Value& causes = gpu[GpuField::throttle];
  if (!causes.present()) return;
  for (const ThrottleCause& cause : throttle_causes) {
    const bool holds = (throttle_mask(causes) & cause.bit) != 0;
    if (holds || timed(cause.name) != nullptr) seconds_by_cause_[cause.name] += holds ? seconds : 0;
  }
}

void FaultCounters::add(const XidEvent& event) {
  if (xids_.size() == most_kinds_of_xid && !xids_.contains(event.xid)) {
    xids_.erase(
        std::ranges::min_element(xids_, {}, [](const auto& entry) { return entry.second.time; }));
  }
  Xid& xid = xids_[event.xid];
  xid = {xid.count + 1, event.time};
}

void FaultCounters::write(const Gpu& gpu, SampleSet& out) const {
  const Labels labels = labels_of(gpu);
  for (const auto& [number, xid] : xids_) {
    const Labels own = labels.with("xid", std::to_string(number))
                           .with("fault", is_application_fault(number) ? "program" : "system");
    out.add(xid_errors, own, xid.count);
    out.add(xid_time, own, xid.time);
  }
  for (const auto& [cause, field] : timed_causes) {
    out.add(throttle_time, labels.with("cause", cause), gpu[field].number());
  }
  const Value& causes = gpu[GpuField::throttle];
  if (!causes.present()) return;
  for (const auto& [cause, seconds] : seconds_by_cause_) {
    const Labels own = labels.with("cause", cause);
    out.add(throttle, own, (throttle_mask(causes) & throttle_bit(cause)) != 0 ? 1 : 0);
    // A change between the driver's count and ours would read as a reset, or as a leap.
    if (timed(cause) == nullptr || gpu[timed(cause)->field].reason() == Reason::unsupported) {
      out.add(throttle_time, own, rounded(seconds, 1000).number());
    }
  }
}

}  // namespace gwatt::app

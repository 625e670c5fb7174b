#include "features/exporter/fault_counters.hpp"

#include "lib/health/xids.hpp"
#include "lib/model/throttle.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_distinct_xids = 64;

constexpr MetricFamily throttle_time{series::throttle_time, "counter",
                                     "Time in which this cause held the clocks down"};

}  // namespace

// A cause that the driver does not time gets its series when it first occurs.
void FaultCounters::add(const Gpu& gpu, double seconds) {
  const Value& causes = gpu[GpuField::throttle];
  if (!causes.present()) return;
  for (const ThrottleCause& cause : throttle_causes) {
    const bool is_active = (throttle_mask(causes) & cause.bit) != 0;
    if (is_active || contains(timed_causes, cause.name, &TimedCause::cause))
      seconds_by_cause_[cause.name] += is_active ? seconds : 0;
  }
}

void FaultCounters::add(const XidEvent& event) {
  if (xids_.size() == max_distinct_xids && !xids_.contains(event.xid)) {
    xids_.erase(
        std::ranges::min_element(xids_, {}, [](const auto& entry) { return entry.second.time; }));
  }
  XidTally& xid = xids_[event.xid];
  xid = {xid.count + 1, event.time};
}

void FaultCounters::write(const Gpu& gpu, SampleSet& out) const {
  const Labels labels = labels_of(gpu);
  for (const auto& [number, xid] : xids_) {
    const health::XidInfo info = health::xid_info(number);
    const Labels own = labels.with("xid", std::to_string(number))
                           .with("fault", info.is_programs     ? "program"
                                          : info.is_harmless() ? "harmless"
                                                               : "system");
    out.add({series::xid_errors, "counter", "Xid errors of this number since the exporter began"},
            own, xid.count);
    out.add({series::xid_time, "gauge", "When an Xid of this number was last noticed"}, own,
            xid.time);
  }
  for (const auto& [cause, field] : timed_causes) {
    out.add(throttle_time, labels.with("cause", cause), gpu[field].number());
  }
  const Value& causes = gpu[GpuField::throttle];
  if (!causes.present()) return;
  for (const auto& [cause, seconds] : seconds_by_cause_) {
    const Labels own = labels.with("cause", cause);
    out.add({series::throttle, "gauge", "1 while this cause holds the clocks down"}, own,
            (throttle_mask(causes) & throttle_bit(cause)) != 0 ? 1 : 0);
    // Switching between the driver's count and gwatt's would look like a reset or a jump.
    const TimedCause* const timed = find_by(timed_causes, cause, &TimedCause::cause);
    if (timed == nullptr || gpu[timed->field].reason() == Reason::unsupported) {
      out.add(throttle_time, own, rounded(seconds, 1000).number());
    }
  }
}

}  // namespace gwatt::app

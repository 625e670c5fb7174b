#include "features/report/activity.hpp"

#include "lib/health/xids.hpp"

namespace gwatt::app {

void Holding::merge(const Holding& later) {
  extend(later);
  for (const auto member : {&Holding::pid, &Holding::program, &Holding::job}) {
    if (this->*member != later.*member) this->*member = {};
  }
  ends_later = ends_later || later.ends_later;
}

double MachineEvent::importance() const {
  if (kind != Kind::xid) return kind == Kind::gpu_lost ? 4 : 2;
  const health::XidInfo info = health::xid_info(xid);
  if (info.is_harmless()) return 0;
  return info.status == HealthStatus::fail ? 3 : 1;
}

}  // namespace gwatt::app

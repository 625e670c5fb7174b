#include <mutex>

#include "lib/api/common.hpp"
#include "lib/api/records.hpp"
#include "lib/model/error.hpp"
#include "lib/monitor/monitor.hpp"
#include "lib/monitor/selection.hpp"

namespace {

using namespace gwatt;

// One process's monitor, which is warmed up on its first read.
class SnapshotReader {
 public:
  explicit SnapshotReader(const MonitorSettings& settings) : monitor_(settings) {}

  Snapshot read(const std::optional<GpuSelection>& selection) {
    const std::lock_guard lock(mutex_);
    if (!is_warm_) {
      if (selection)
        query_.gpus = monitor_.resolve(*selection, monitor_.sample(selection->query()));
      monitor_.warm_up(query_);
      is_warm_ = true;
    }
    return monitor_.sample(query_);
  }

 private:
  std::mutex mutex_;
  Monitor monitor_;
  Query query_ = Query::everything().with_cores_and_engines();
  bool is_warm_ = false;
};

}  // namespace

struct gwatt_monitor {
  MonitorSettings settings = MonitorSettings::from_environment();
  std::optional<GpuSelection> selection;
  api::PerProcess<SnapshotReader> reader;
};

gwatt_monitor* gwatt_monitor_open(const char* gpus, gwatt_error* error) {
  return api::catch_errors(error, [&] {
    auto monitor = std::make_unique<gwatt_monitor>();
    if (gpus != nullptr) monitor->selection.emplace(gpus);
    monitor->reader.get(monitor->settings);
    return monitor.release();
  });
}

void gwatt_monitor_close(gwatt_monitor* monitor) { delete monitor; }

gwatt_snapshot* gwatt_monitor_snapshot(gwatt_monitor* monitor, gwatt_error* error) {
  return api::catch_errors(error, [&] {
    if (monitor == nullptr) throw Error(Failure::usage, "the monitor is NULL, or closed");
    return new gwatt_snapshot(monitor->reader.get(monitor->settings)->read(monitor->selection));
  });
}

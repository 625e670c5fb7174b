// What the GPUs are doing now. Link with -lgwatt.
//
//   for (const gwatt::Gpu& gpu : gwatt::snapshot().gpus) {
//     if (gpu.mem_used) std::cout << *gpu.mem_used << " MiB\n";
//   }
//
// The members are the keys of `gwatt top --json`; a process's `namespace` is `namespace_`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gwatt/base.hpp"
#include "gwatt/field_tables.h"

namespace gwatt {
inline namespace v1 {

/// A value, or the reason that there is none.
template <class Value>
struct Reading : std::optional<Value> {
  std::string missing;  ///< Such as "no_permission". Empty if there is a value.
};

namespace detail {

struct KindTypes {
  using gauge = double;
  using counter = double;
  using id = std::int64_t;
  using text = std::string;
  using causes = std::vector<std::string>;
};

inline std::vector<std::string> split_causes(std::string_view joined) {
  std::vector<std::string> causes;
  while (!joined.empty()) {
    causes.emplace_back(joined.substr(0, joined.find('+')));
    joined.remove_prefix(std::min(joined.size(), causes.back().size() + 1));
  }
  return causes;
}

template <class Item>
std::vector<Item> read_items(const gwatt_record* record, const char* list) {
  std::vector<Item> items(gwatt_record_count(record, list));
  for (std::size_t i = 0; i < items.size(); ++i) fill(items[i], gwatt_record_item(record, list, i));
  return items;
}

template <class Value>
void read(Reading<Value>& reading, const gwatt_record* record, std::string field) {
  if (field.back() == '_') field.pop_back();
  if (const char* const reason = gwatt_record_missing(record, field.c_str())) {
    reading.missing = reason;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    double number = 0;
    if (gwatt_record_number(record, field.c_str(), &number)) {
      reading.emplace(static_cast<Value>(number));
    }
  } else if constexpr (std::is_same_v<Value, KindTypes::text>) {
    if (const char* const text = gwatt_record_text(record, field.c_str())) reading.emplace(text);
  } else if constexpr (std::is_same_v<Value, KindTypes::causes>) {
    reading.emplace(split_causes(gwatt_record_text(record, field.c_str())));
  } else {
    reading.emplace(read_items<typename Value::value_type>(record, field.c_str()));
  }
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GWATT_MEMBER(name, unit, kind, help) Reading<detail::KindTypes::kind> name;
#define GWATT_READ(name, unit, kind, help) detail::read(self.name, record, #name);
#define GWATT_RECORD(Name, FIELDS)                                                  \
  struct Name {                                                                     \
    FIELDS(GWATT_MEMBER)                                                            \
    friend void fill(Name& self, const gwatt_record* record) { FIELDS(GWATT_READ) } \
  };
// NOLINTEND(bugprone-macro-parentheses)

GWATT_RECORD(Process, GWATT_PROCESS_FIELDS)
GWATT_RECORD(MigInstance, GWATT_MIG_FIELDS)
GWATT_RECORD(Rail, GWATT_RAIL_FIELDS)
GWATT_RECORD(Sensor, GWATT_SENSOR_FIELDS)
GWATT_RECORD(Core, GWATT_CORE_FIELDS)
GWATT_RECORD(Engine, GWATT_ENGINE_FIELDS)
GWATT_RECORD(Event, GWATT_EVENT_FIELDS)

struct Gpu {
  GWATT_GPU_FIELDS(GWATT_MEMBER)
  Reading<std::vector<Process>> processes;
  Reading<std::vector<MigInstance>> mig;

  friend void fill(Gpu& self, const gwatt_record* record) {
    GWATT_GPU_FIELDS(GWATT_READ)
    detail::read(self.processes, record, "processes");
    detail::read(self.mig, record, "mig");
  }
};

struct Host {
  GWATT_HOST_FIELDS(GWATT_MEMBER)
  std::vector<Rail> rails;
  std::vector<Sensor> sensors;
  std::vector<Core> cores;
  std::vector<Engine> engines;

  friend void fill(Host& self, const gwatt_record* record) {
    GWATT_HOST_FIELDS(GWATT_READ)
    self.rails = detail::read_items<Rail>(record, "rails");
    self.sensors = detail::read_items<Sensor>(record, "sensors");
    self.cores = detail::read_items<Core>(record, "cores");
    self.engines = detail::read_items<Engine>(record, "engines");
  }
};

#undef GWATT_MEMBER
#undef GWATT_READ
#undef GWATT_RECORD

struct Snapshot {
  double time = 0;  ///< Unix seconds.
  Reading<std::string> hostname;
  bool simulated = false;
  Host host;
  std::vector<Gpu> gpus;
  std::vector<Event> events;         ///< The Xids since the monitor's last snapshot.
  std::vector<std::string> notices;  ///< What a user should hear, such as why there is no GPU.
  std::string json;                  ///< As `gwatt top --json` prints it.
};

/// Keeps the driver open between snapshots. Its functions throw gwatt::Error.
class Monitor {
 public:
  /// `gpus` is a list as for --gpu; empty for all.
  explicit Monitor(const std::string& gpus = "")
      : monitor_(detail::checked(gwatt_monitor_open, gpus.empty() ? nullptr : gpus.c_str()),
                 gwatt_monitor_close) {}

  /// Rates cover the time since the last snapshot. The first takes 0.1 s to measure them.
  Snapshot snapshot() {
    const auto taken =
        detail::owned(detail::checked(gwatt_monitor_snapshot, monitor_.get()), gwatt_snapshot_free);
    const gwatt_record* const record = gwatt_snapshot_record(taken.get());
    Snapshot result;
    gwatt_record_number(record, "time", &result.time);
    detail::read(result.hostname, record, "hostname");
    double simulated = 0;
    result.simulated = gwatt_record_number(record, "simulated", &simulated) && simulated > 0;
    fill(result.host, gwatt_snapshot_host(taken.get()));
    result.gpus = detail::read_items<Gpu>(record, "gpus");
    result.events = detail::read_items<Event>(record, "events");
    while (const char* const notice = gwatt_snapshot_notice(taken.get(), result.notices.size())) {
      result.notices.emplace_back(notice);
    }
    result.json = gwatt_snapshot_json(taken.get());
    return result;
  }

 private:
  std::unique_ptr<gwatt_monitor, void (*)(gwatt_monitor*)> monitor_;
};

/// One snapshot. In a loop, keep a Monitor instead.
inline Snapshot snapshot(const std::string& gpus = "") { return Monitor(gpus).snapshot(); }

}  // namespace v1
}  // namespace gwatt

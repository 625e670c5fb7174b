#include "features/exporter/series.hpp"

namespace gwatt::app {
namespace {

struct BaseUnit {
  std::string_view unit, suffix;
  double multiplier = 1, divisor = 1;
};

// NVML's KB are 1024 bytes.
constexpr auto base_units = std::to_array<BaseUnit>({
    {"%", "_ratio", 1, 100},
    {"MiB", "_bytes", bytes_per_mib},
    {"KB/s", "_bytes_per_second", 1024},
    {"KiB/s", "_bytes_per_second", 1024},
    {"MHz", "_hertz", 1e6},
    {"W", "_watts"},
    {"J", "_joules"},
    {"s", "_seconds"},
    {"°C", "_celsius"},
    {"V", "_volts"},
    {"A", "_amperes"},
});

constexpr std::string_view table_name(HostField /*any*/) { return "host_"; }
constexpr std::string_view table_name(GpuField /*any*/) { return "gpu_"; }
constexpr std::string_view table_name(MigField /*any*/) { return "mig_"; }
constexpr std::string_view table_name(ProcessField /*any*/) { return "tenant_"; }
constexpr std::string_view table_name(RailField /*any*/) { return "rail_"; }
constexpr std::string_view table_name(SensorField /*any*/) { return "sensor_"; }

template <class Field>
bool has_own_family(Field field) {
  const FieldKind kind = info_of(field).kind;
  if constexpr (std::is_same_v<Field, GpuField>) {
    if (field == GpuField::last_xid) return true;
    if (contains(timed_causes, field, &TimedCause::field)) return false;
  }
  return kind == FieldKind::gauge || kind == FieldKind::counter;
}

FieldFamily make_family(const FieldInfo& field, std::string_view table) {
  const bool is_counter = field.kind == FieldKind::counter;
  FieldFamily family{"gwatt_", is_counter ? "counter" : "gauge", std::string(field.help)};
  if (!field.name.starts_with(table)) family.name += table;
  family.name += field.name;
  // Prometheus reserves the suffix `_count` for histograms.
  if (family.name.ends_with("_count")) family.name.replace(family.name.rfind('_'), 6, "s");
  if (const BaseUnit* const base = find_by(base_units, field.unit, &BaseUnit::unit)) {
    family.name += base->suffix;
    family.multiplier = base->multiplier;
    family.divisor = base->divisor;
  }
  if (is_counter) family.name += "_total";
  // A percentage becomes a ratio, so a help text such as "100 for each CPU" must say 1.
  if (field.unit == "%" && family.help.find("100") != std::string::npos) {
    family.help.replace(family.help.find("100"), 3, "1");
  }
  return family;
}

}  // namespace

double FieldFamily::to_base_unit(double number) const {
  // Without the rounding, 33.3 % would have seventeen digits.
  return divisor == 1 ? number * multiplier : std::round(number * 1e6) / (divisor * 1e6);
}

Value FieldFamily::from_base_unit(double number) const {
  return rounded(number * divisor / multiplier, 1e6);
}

template <class Field>
const FieldFamily& family_of(Field field) {
  static const auto families = [] {
    std::array<FieldFamily, field_count<Field>> all;
    for (const Field each : all_fields<Field>()) {
      if (has_own_family(each))
        all.at(position_of(each)) = make_family(info_of(each), table_name(each));
    }
    return all;
  }();
  return families.at(position_of(field));
}

template <class Field>
bool is_info_label(Field field) {
  const FieldInfo& info = info_of(field);
  if constexpr (std::is_same_v<Field, GpuField>) {
    using enum GpuField;
    return info.kind == FieldKind::text &&
           !FieldSet{uuid, state, health, health_action, health_reason, perf_state, process_list}
                .has(field);
  }
  return (info.kind == FieldKind::text || info.kind == FieldKind::id) && info.name != "mig" &&
         info.name != "uuid";
}

template const FieldFamily& family_of(HostField);
template const FieldFamily& family_of(GpuField);
template const FieldFamily& family_of(MigField);
template const FieldFamily& family_of(ProcessField);
template const FieldFamily& family_of(RailField);
template const FieldFamily& family_of(SensorField);
template bool is_info_label(HostField);
template bool is_info_label(GpuField);
template bool is_info_label(MigField);

}  // namespace gwatt::app

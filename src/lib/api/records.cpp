#include "lib/api/records.hpp"

#include "gwatt/gwatt.h"
#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"

namespace {

using namespace gwatt;

template <class Field>
gwatt_record record_of(const Record<Field>& source) {
  gwatt_record record;
  for (const Field field : all_fields<Field>()) {
    const Value& value = source[field];
    const bool has_causes = info_of(field).kind == FieldKind::causes && value.present();
    record.values.emplace(info_of(field).name,
                          has_causes ? text::join(throttle_names(value), "+") : value);
  }
  return record;
}

// `source` is a SensorEnergy or a Measurement.
template <class Source>
gwatt_record flagged_record_of(const Source& source, const energy::QualityFlags& flags) {
  gwatt_record record;
  source.for_each_value(
      [&](std::string_view key, const Value& value) { record.values.emplace(key, value); });
  record.values["flags"] = text::join(flags.names(), "+");
  return record;
}

template <class Item>
void add_list(gwatt_record& record, const char* name, const std::vector<Item>& items,
              std::optional<Reason> missing = std::nullopt) {
  if (missing && items.empty()) {
    record.values[name] = *missing;
  } else {
    record.lists[name] = mapped(items, [](const Item& item) { return record_of(item); });
  }
}

template <class Map>
const typename Map::mapped_type* find(const gwatt_record* record, Map gwatt_record::* map,
                                      const char* name) {
  if (record == nullptr || name == nullptr) return nullptr;
  const auto found = (record->*map).find(name);
  return found != (record->*map).end() ? &found->second : nullptr;
}

}  // namespace

gwatt_snapshot::gwatt_snapshot(const Snapshot& snapshot)
    : host(record_of<HostField>(snapshot.host)),
      json(snapshot_json(snapshot)),
      notices(snapshot.gpus.empty() && snapshot.notices.empty() ? snapshot.hints
                                                                : snapshot.notices) {
  record.values = {{"time", snapshot.time},
                   {"hostname", snapshot.hostname},
                   {"simulated", snapshot.simulated ? 1.0 : 0.0}};
  add_list(host, "rails", snapshot.host.rails);
  add_list(host, "sensors", snapshot.host.sensors);
  add_list(host, "cores", snapshot.host.cores);
  add_list(host, "engines", snapshot.host.engines);
  std::vector<gwatt_record>& gpus = record.lists["gpus"];
  for (const Gpu& gpu : snapshot.gpus) {
    gpus.push_back(record_of<GpuField>(gpu));
    add_list(gpus.back(), "processes", gpu.processes.items, gpu.processes.missing);
    add_list(gpus.back(), "mig", gpu.mig.items, gpu.mig.missing);
  }
  add_list(record, "events", mapped(snapshot.events, &XidEvent::record));
}

gwatt_measurement::gwatt_measurement(const energy::Measurement& measurement,
                                     const Value& power_mode)
    : record(flagged_record_of(measurement, measurement.flags())) {
  JsonObject object;
  energy::add_measurement(measurement, object);
  object.add("power_mode", power_mode);
  json = object.finish();
  record.values["power_mode"] = power_mode;
  record.values["simulated"] = measurement.simulated ? 1.0 : 0.0;
  std::vector<gwatt_record>& gpus = record.lists["gpus"];
  for (const energy::GpuEnergy& reading : measurement.gpus) {
    auto& values = gpus.emplace_back(flagged_record_of(reading, reading.flags)).values;
    values["gpu"] = reading.gpu;
    values["job_energy"] = reading.job_energy;
    values["job_share"] = reading.job_share;
    values["counted"] = reading.is_counted ? 1.0 : 0.0;
    values["shared"] = reading.is_shared() ? 1.0 : 0.0;
  }
  std::vector<gwatt_record>& host = record.lists["host"];
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    if (!measurement.has_host_part(part)) continue;
    const energy::SensorEnergy& reading = measurement.host.at(part);
    host.emplace_back(flagged_record_of(reading, reading.flags)).values["part"] =
        std::string(host_parts.at(part));
  }
  std::vector<gwatt_record>& rails = record.lists["rails"];
  for (const energy::RailEnergy& reading : measurement.rails) {
    rails.emplace_back(flagged_record_of(reading, reading.flags)).values["name"] = reading.name;
  }
}

void gwatt_measurement_free(gwatt_measurement* measurement) { delete measurement; }

const gwatt_record* gwatt_measurement_record(const gwatt_measurement* measurement) {
  return measurement != nullptr ? &measurement->record : nullptr;
}

const char* gwatt_measurement_json(const gwatt_measurement* measurement) {
  return measurement != nullptr ? measurement->json.c_str() : nullptr;
}

void gwatt_snapshot_free(gwatt_snapshot* snapshot) { delete snapshot; }

const gwatt_record* gwatt_snapshot_record(const gwatt_snapshot* snapshot) {
  return snapshot != nullptr ? &snapshot->record : nullptr;
}

const gwatt_record* gwatt_snapshot_host(const gwatt_snapshot* snapshot) {
  return snapshot != nullptr ? &snapshot->host : nullptr;
}

const char* gwatt_snapshot_json(const gwatt_snapshot* snapshot) {
  return snapshot != nullptr ? snapshot->json.c_str() : nullptr;
}

const char* gwatt_snapshot_notice(const gwatt_snapshot* snapshot, size_t index) {
  if (snapshot == nullptr || index >= snapshot->notices.size()) return nullptr;
  return snapshot->notices[index].c_str();
}

bool gwatt_record_number(const gwatt_record* record, const char* field, double* number) {
  const Value* const value = find(record, &gwatt_record::values, field);
  const auto found = value != nullptr ? value->number() : std::nullopt;
  if (found && number != nullptr) *number = *found;
  return found.has_value();
}

const char* gwatt_record_text(const gwatt_record* record, const char* field) {
  const Value* const value = find(record, &gwatt_record::values, field);
  return value != nullptr && value->text() != nullptr ? value->text()->c_str() : nullptr;
}

const char* gwatt_record_missing(const gwatt_record* record, const char* field) {
  if (find(record, &gwatt_record::lists, field) != nullptr) return nullptr;
  const Value* const value = find(record, &gwatt_record::values, field);
  const auto reason = value != nullptr ? value->reason() : Reason::unsupported;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a whole literal.
  return reason ? name_of(*reason).data() : nullptr;
}

size_t gwatt_record_count(const gwatt_record* record, const char* list) {
  const auto* const items = find(record, &gwatt_record::lists, list);
  return items != nullptr ? items->size() : 0;
}

const gwatt_record* gwatt_record_item(const gwatt_record* record, const char* list, size_t index) {
  const auto* const items = find(record, &gwatt_record::lists, list);
  return items != nullptr && index < items->size() ? &(*items)[index] : nullptr;
}

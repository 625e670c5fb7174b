#include "pipeline/formats/io/json_records.hpp"

#include <climits>
#include <unordered_map>

#include "lib/model/throttle.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/item_column.hpp"
#include "pipeline/formats/io/limits.hpp"

namespace gwatt::app {
namespace {

using JsonType = JsonNode::Type;

[[noreturn]] void throw_bad_value(std::string_view key, std::string_view wanted) {
  throw BadLine("`" + std::string(text::utf8_prefix(key, 40)) + "` must be " + std::string(wanted) +
                ". Correct it, or remove the line");
}

Reason reason_named(const JsonNode& name) {
  const auto* const found = std::ranges::find(reason_table, name.text, &ReasonInfo::name);
  return found != reason_table.end() ? static_cast<Reason>(found - reason_table.begin())
                                     : Reason::error;
}

Reason reason_in(const JsonNode& object, std::string_view key) {
  const JsonNode* const reason = object["missing"].find(key);
  return reason != nullptr ? reason_named(*reason) : Reason::unsupported;
}

Value causes_of(const JsonNode& list) {
  if (list.type != JsonType::list) throw_bad_value(list.key, "a list of names");
  std::uint64_t mask = 0;
  for (const JsonNode& name : list) mask |= throttle_bit(name.text);
  return static_cast<double>(mask);
}

Value value_of(const JsonNode& node, FieldKind kind) {
  if (node.type == JsonType::null) return Reason::unsupported;
  if (kind == FieldKind::causes) return causes_of(node);
  if (kind == FieldKind::text) {
    if (node.type != JsonType::text) throw_bad_value(node.key, "a text");
    return std::string(node.text);
  }
  if (node.type != JsonType::number || std::abs(node.number) > max_reading) {
    throw_bad_value(node.key, "a number, of at most 18 digits");
  }
  if (kind == FieldKind::id &&
      (node.number < 0 || node.number > UINT_MAX || std::trunc(node.number) != node.number)) {
    throw_bad_value(node.key, "a whole number that is not negative");
  }
  return node.number;
}

// gwatt writes fields in their table's order, so the one after the last is nearly always right.
template <class Field>
class FieldFinder {
 public:
  std::optional<Field> operator()(std::string_view name) {
    static const auto by_name = [] {
      std::unordered_map<std::string_view, std::size_t> all;
      for (const Field field : all_fields<Field>()) all[info_of(field).name] = position_of(field);
      return all;
    }();
    if (next_ == field_count<Field> || FieldTable<Field>::rows[next_].name != name) {
      const auto found = by_name.find(name);
      if (found == by_name.end()) return std::nullopt;
      next_ = found->second;
    }
    return static_cast<Field>(next_++);
  }

 private:
  std::size_t next_ = 0;
};

template <class Field>
void fill(Record<Field>& record, const JsonNode& object) {
  FieldFinder<Field> find;
  for (const JsonNode& member : object) {
    if (const auto field = find(member.key))
      record[*field] = value_of(member, info_of(*field).kind);
  }
  for (const JsonNode& reason : object["missing"]) {
    if (reason.text == name_of(Reason::unsupported)) continue;
    const auto field = find(reason.key);
    if (field && !record[*field].present()) record[*field] = reason_named(reason);
  }
}

template <class Item, class Read>
Listing<Item> listing_of(const JsonNode& object, const std::string& key, const Read& read) {
  const JsonNode& list = object[key];
  if (list.type == JsonType::null) return {{}, reason_in(object, key)};
  if (list.type != JsonType::list) throw_bad_value(key, "a list of objects");
  Listing<Item> listing{{}, std::nullopt};
  for (const JsonNode& item : list) {
    if (item.type != JsonType::object) throw_bad_value(key, "a list of objects");
    read(listing.items.emplace_back(), item);
  }
  if (const JsonNode* const reason = object.find(key + "_incomplete")) {
    listing.missing = reason_named(*reason);
  }
  return listing;
}

template <class Field>
Listing<Record<Field>> records_of(const JsonNode& object, const std::string& key) {
  return listing_of<Record<Field>>(object, key, [&](Record<Field>& record, const JsonNode& item) {
    // Without this, three bytes of input would take a record's memory.
    if (item.size < 2) throw_bad_value(key, "a list of objects that have fields");
    fill(record, item);
  });
}

void check_index(const Value& index) {
  if (index.number_or(max_gpus_in_log) >= max_gpus_in_log) {
    throw_bad_value("gpu", "there, and an index below " + std::to_string(max_gpus_in_log));
  }
}

// Where `state` was not among the fields, the reasons of the others tell it.
void complete_state(Gpu& gpu) {
  if (gpu[GpuField::state].present()) return;
  const FieldSet<GpuField> identity = identity_fields();
  std::string_view state = "ok";
  for (const GpuField field : all_fields<GpuField>()) {
    const auto reason = gpu[field].reason();
    if (!reason && !identity.has(field)) {
      state = "ok";
      break;
    }
    if (reason && *reason >= Reason::asleep && *reason <= Reason::lost) state = name_of(*reason);
  }
  gpu[GpuField::state] = std::string(state);
}

Value checked_time(const Value& time) {
  if (range_checked(time, 0, max_unix_time) != time) throw_bad_value("time", "in Unix seconds");
  return time;
}

Snapshot start_of_snapshot(const JsonNode& object) {
  Snapshot snapshot;
  snapshot.time = checked_time(read_member(object, time_info));
  snapshot.hostname = read_member(object, hostname_info);
  snapshot.simulated = object["simulated"].number != 0;
  return snapshot;
}

void fill_items(Host& host, const JsonNode& stat_line) {
  for (const JsonNode& member : stat_line) {
    if (const auto column = ItemColumn::named(member.key))
      column->set(host, value_of(member, column->info().kind));
  }
  for (const JsonNode& reason : stat_line["missing"]) {
    const auto column = ItemColumn::named(reason.key);
    if (column && !column->in(host).present()) column->set(host, reason_named(reason));
  }
}

}  // namespace

Value read_member(const JsonNode& object, const FieldInfo& info) {
  const JsonNode* const node = object.find(info.name);
  if (node == nullptr) return Reason::unsupported;
  return node->type == JsonType::null ? reason_in(object, info.name) : value_of(*node, info.kind);
}

double read_time(const JsonNode& object) {
  const auto time = checked_time(read_member(object, time_info)).number();
  if (!time) throw_bad_value("time", "in each event");
  return *time;
}

int read_gpu_index(const JsonNode& object) {
  const Value index = read_member(object, info_of(GpuField::gpu));
  check_index(index);
  return static_cast<int>(index.number_or(0));
}

Snapshot read_snapshot(const JsonNode& object) {
  Snapshot snapshot = start_of_snapshot(object);
  if (const JsonNode* const host = object.find("host")) {
    fill<HostField>(snapshot.host, *host);
    snapshot.host.rails = records_of<RailField>(*host, "rails").items;
    snapshot.host.sensors = records_of<SensorField>(*host, "sensors").items;
    snapshot.host.cores = records_of<CoreField>(*host, "cores").items;
    snapshot.host.engines = records_of<EngineField>(*host, "engines").items;
  }
  std::bitset<max_gpus_in_log> seen;
  const auto read_gpu = [&](Gpu& gpu, const JsonNode& item) {
    fill<GpuField>(gpu, item);
    check_index(gpu[GpuField::gpu]);
    const auto index = static_cast<std::size_t>(gpu.index());
    if (seen[index]) throw_bad_value("gpu", "different for each GPU");
    seen[index] = true;
    complete_state(gpu);
    gpu.processes = records_of<ProcessField>(item, "processes");
    gpu.mig = records_of<MigField>(item, "mig");
    gpu.allocations = records_of<AllocationField>(item, "allocations");
  };
  const auto read_event = [](XidEvent& event, const JsonNode& item) { event = read_xid(item); };
  snapshot.gpus = listing_of<Gpu>(object, "gpus", read_gpu).items;
  snapshot.events = listing_of<XidEvent>(object, "events", read_event).items;
  return snapshot;
}

XidEvent read_xid(const JsonNode& object) {
  const int gpu = read_gpu_index(object);
  const auto xid = read_member(object, info_of(EventField::xid)).number();
  if (!xid) throw_bad_value("xid", "in each Xid event");
  return {read_time(object), gpu, static_cast<std::uint64_t>(*xid)};
}

Snapshot read_stat_line(const JsonNode& object) {
  Snapshot snapshot = start_of_snapshot(object);
  fill<HostField>(snapshot.host, object);
  fill_items(snapshot.host, object);
  Gpu gpu;
  fill<GpuField>(gpu, object);
  if (gpu[GpuField::gpu].present()) check_index(gpu[GpuField::gpu]);
  if (complete_stat_gpu(gpu)) snapshot.gpus.push_back(std::move(gpu));
  return snapshot;
}

bool complete_stat_gpu(Gpu& gpu) {
  const bool tells_of_a_gpu = std::ranges::any_of(all_fields<GpuField>(), [&](GpuField field) {
    return gpu[field].reason() != Reason::unsupported;
  });
  if (tells_of_a_gpu) complete_state(gpu);
  return tells_of_a_gpu;
}

bool has_stat_field(const JsonNode& object) {
  for (const JsonNode& member : object) {
    // Any program's log might have these.
    if (member.key == "name" || member.key == "state") continue;
    if (FieldFinder<GpuField>()(member.key) || FieldFinder<HostField>()(member.key)) return true;
  }
  return object.find("missing") != nullptr;
}

}  // namespace gwatt::app

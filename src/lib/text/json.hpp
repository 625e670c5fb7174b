// Writes JSON: strings, arrays, objects with absent values, and whole snapshots.
#pragma once

#include <string>
#include <string_view>

#include <functional>
#include "lib/model/snapshot.hpp"

namespace gwatt {

/// Returns a quoted string that is valid JSON and safe to show in a terminal, whatever the bytes.
std::string json_string(std::string_view text);

template <class Items, class Write>
std::string json_array(const Items& items, const Write& write) {
  std::string json = "[";
  for (const auto& item : items) {
    if (json.size() > 1) json += ", ";
    json += write(item);
  }
  return json += ']';
}

/// Builds one JSON object on one line. Absent values become null, and the key `missing` gives their
/// reasons.
class JsonObject {
 public:
  void add(std::string_view name, const Value& value, FieldKind kind = FieldKind::gauge);
  void add_bool(std::string_view name, bool holds);
  void add_json(std::string_view name, std::string_view json);

  [[nodiscard]] std::string finish() const;

 private:
  std::string members_;
  std::string missing_;
};

template <class Field>
JsonObject object_of(const Record<Field>& record) {
  JsonObject object;
  for (const Field field : all_fields<Field>()) {
    object.add(info_of(field).name, record[field], info_of(field).kind);
  }
  return object;
}

/// Adds the listing as an array. `add_to_item` may add more keys to the object of each item.
template <class Item>
void add_listing(JsonObject& object, const std::string& name, const Listing<Item>& listing,
                 const std::function<void(std::size_t, JsonObject&)>& add_to_item = {}) {
  if (listing.missing && listing.items.empty()) return object.add(name, *listing.missing);
  object.add_json(name, json_array(listing.items, [&](const Item& item) {
                    JsonObject own = object_of(item);
                    if (add_to_item)
                      add_to_item(static_cast<std::size_t>(&item - listing.items.data()), own);
                    return own.finish();
                  }));
  if (listing.missing) object.add(name + "_incomplete", std::string(name_of(*listing.missing)));
}

std::string host_json(const Host& host);
std::string event_json(const XidEvent& event);

enum class IncludeEvents : std::uint8_t { listed, left_out };

/// Returns every field of a snapshot as one line of JSON.
std::string snapshot_json(const Snapshot& snapshot, IncludeEvents events = IncludeEvents::listed);

}  // namespace gwatt

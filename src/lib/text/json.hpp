#pragma once

#include <string>
#include <string_view>

#include <functional>
#include "lib/model/snapshot.hpp"

namespace gwatt {

/// Valid JSON whatever the bytes, and safe to show in a terminal.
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

/// One JSON object on one line. Absent values become null, and `missing` gives their reasons.
class JsonObject {
 public:
  void add(std::string_view name, const Value& value, Kind kind = Kind::gauge);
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

/// `add_to_item` may give the object of the item at each position more keys.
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

enum class Events : std::uint8_t { listed, left_out };

/// Every field of a snapshot, on one line.
std::string snapshot_json(const Snapshot& snapshot, Events events = Events::listed);

}  // namespace gwatt

#pragma once

#include <string>
#include <string_view>

#include "model/snapshot.hpp"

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
  void add_json(std::string_view name, std::string_view json);

  [[nodiscard]] std::string finish() const;

 private:
  std::string members_;
  std::string missing_;
};

std::string event_json(const XidEvent& event);

enum class Events : std::uint8_t { listed, left_out };

/// Every field of a snapshot, on one line.
std::string snapshot_json(const Snapshot& snapshot, Events events = Events::listed);

}  // namespace gwatt

#include "lib/text/json.hpp"

#include <array>
#include <cstdio>

#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt {
namespace {

std::string gpu_json(const Gpu& gpu) {
  JsonObject object = object_of<GpuField>(gpu);
  add_listing(object, "mig", gpu.mig);
  add_listing(object, "processes", gpu.processes);
  add_listing(object, "allocations", gpu.allocations);
  return object.finish();
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const char32_t character = text::take_character(text);
    if (text::is_control(character)) {
      std::array<char, 12> escape{};
      std::snprintf(escape.data(), escape.size(), "\\u%04x", static_cast<unsigned>(character));
      json += escape.data();
      continue;
    }
    if (character == '"' || character == '\\') json += '\\';
    text::append_utf8(json, character);
  }
  return json += '"';
}

void JsonObject::add(std::string_view name, const Value& value, FieldKind kind) {
  if (const auto reason = value.reason()) {
    add_json(name, "null");
    missing_.append(missing_.empty() ? "\"" : ", \"").append(name).append("\": \"");
    missing_.append(name_of(*reason)).append("\"");
  } else if (kind == FieldKind::causes) {
    add_json(name, json_array(throttle_names(value), json_string));
  } else if (const auto number = value.number()) {
    add_json(name, text::format_number(*number));
  } else {
    add_json(name, json_string(*value.text()));
  }
}

void JsonObject::add_bool(std::string_view name, bool holds) {
  add_json(name, holds ? "true" : "false");
}

void JsonObject::add_json(std::string_view name, std::string_view json) {
  members_.append("\"").append(name).append("\": ").append(json).append(", ");
}

std::string JsonObject::finish() const {
  return "{" + members_ + "\"missing\": {" + missing_ + "}}";
}

std::string host_json(const Host& host) {
  JsonObject object = object_of<HostField>(host);
  add_listing<Rail>(object, "rails", {host.rails, std::nullopt});
  add_listing<Sensor>(object, "sensors", {host.sensors, std::nullopt});
  add_listing<Core>(object, "cores", {host.cores, std::nullopt});
  add_listing<Engine>(object, "engines", {host.engines, std::nullopt});
  return object.finish();
}

std::string event_json(const XidEvent& event) { return object_of(event.record()).finish(); }

std::string snapshot_json(const Snapshot& snapshot, IncludeEvents events) {
  JsonObject object;
  object.add("time", snapshot.time);
  object.add("hostname", snapshot.hostname);
  object.add_bool("simulated", snapshot.simulated);
  object.add_json("host", host_json(snapshot.host));
  object.add_json("gpus", json_array(snapshot.gpus, gpu_json));
  if (events == IncludeEvents::listed)
    object.add_json("events", json_array(snapshot.events, event_json));
  return object.finish();
}

}  // namespace gwatt

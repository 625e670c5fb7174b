#include "formats/run_lines.hpp"

#include "formats/json_records.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "text/unicode.hpp"

namespace gwatt {
namespace {

constexpr std::size_t most_items = 256;
constexpr std::size_t longest_name = 1024;
constexpr std::size_t longest_command = 16384;

std::string_view fill(JsonObject& object, const PowerSample& sample) {
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const std::string name(host_parts.at(part));
    const auto& [power, energy] = sample.host.at(part);
    if (power.reason() != Reason::unsupported) object.add(name + "_power", power);
    if (energy.reason() != Reason::unsupported) object.add(name + "_energy", energy);
  }
  object.add_json("readings", json_array(sample.gpus, [](const GpuSample& gpu) {
                    JsonObject reading;
                    reading.add("gpu", gpu.gpu);
                    reading.add("power", gpu.power);
                    reading.add("energy", gpu.energy);
                    reading.add("gpu_util", gpu.gpu_util);
                    reading.add("throttle", gpu.throttle, Kind::causes);
                    return reading.finish();
                  }));
  if (sample.rails.empty()) return "sample";
  object.add_json("rails", json_array(sample.rails, [](const RailSample& rail) {
                    JsonObject reading;
                    reading.add("name", rail.name);
                    reading.add("power", rail.power);
                    return reading.finish();
                  }));
  return "sample";
}

std::string_view fill(JsonObject& object, const CommandStart& start) {
  object.add("command", start.command);
  if (!start.visible.empty())
    object.add_json("visible",
                    json_array(start.visible, [](int gpu) { return std::to_string(gpu); }));
  return "start";
}

std::string_view fill(JsonObject& object, const CommandExit& exit) {
  object.add("status", exit.status);
  object.add("signal", exit.signal);
  return "exit";
}

std::string_view fill(JsonObject& object, const Progress& progress) {
  object.add("cpu_time", progress.cpu_time);
  object.add("ram_used", progress.ram_used);
  object.add("busiest_cpu_util", progress.busiest_cpu_util);
  object.add_json("pids",
                  json_array(progress.pids, [](unsigned pid) { return std::to_string(pid); }));
  object.add_json("counters", json_array(progress.counters, [](const CounterTotal& counter) {
                    JsonObject entry;
                    entry.add("name", counter.name);
                    entry.add("total", counter.total);
                    return entry.finish();
                  }));
  return "progress";
}

std::string_view fill(JsonObject& object, const SectionEdge& edge) {
  object.add("name", edge.name);
  object.add("edge", std::string(edge.begins ? "begin" : "end"));
  return "section";
}

Value number_in(const JsonNode& object, std::string_view key) {
  return read_member(object, {key, "", Kind::gauge, ""});
}

Value text_in(const JsonNode& object, std::string_view key, std::size_t longest = longest_name) {
  const Value value = read_member(object, {key, "", Kind::text, ""});
  return value.present() ? std::string(text::utf8_prefix(*value.text(), longest)) : value;
}

template <class Read>
void for_each_item(const JsonNode& object, std::string_view key, const Read& read) {
  const JsonNode* const list = object.find(key);
  if (list == nullptr) return;
  for (const JsonNode& item : *list) read(item);
}

PowerSample read_sample(const JsonNode& object) {
  PowerSample sample{read_time(object), {}, {}};
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const std::string name(host_parts.at(part));
    sample.host.at(part) = {number_in(object, name + "_power"),
                            number_in(object, name + "_energy")};
  }
  for_each_item(object, "readings", [&](const JsonNode& item) {
    const auto field = [&](GpuField wanted) { return read_member(item, info_of(wanted)); };
    using enum GpuField;
    sample.gpus.push_back(
        {{field(power), field(energy)}, read_gpu_index(item), field(gpu_util), field(throttle)});
  });
  for_each_item(object, "rails", [&](const JsonNode& item) {
    if (sample.rails.size() < most_items)
      sample.rails.push_back({text_in(item, "name").text_or(""), number_in(item, "power")});
  });
  return sample;
}

CommandStart read_start(const JsonNode& object) {
  CommandStart start{read_time(object), text_in(object, "command", longest_command).text_or("")};
  for_each_item(object, "visible", [&](const JsonNode& gpu) {
    if (gpu.number >= 0 && gpu.number < 1e6 && start.visible.size() < most_items)
      start.visible.push_back(static_cast<int>(gpu.number));
  });
  return start;
}

Progress read_progress(const JsonNode& object) {
  Progress progress{read_time(object),
                    number_in(object, "cpu_time"),
                    number_in(object, "ram_used"),
                    number_in(object, "busiest_cpu_util"),
                    {},
                    {}};
  for_each_item(object, "pids", [&](const JsonNode& pid) {
    if (pid.number > 0 && pid.number < 4e9) {
      progress.pids.push_back(static_cast<unsigned>(pid.number));
    }
  });
  for_each_item(object, "counters", [&](const JsonNode& item) {
    if (const auto total = number_in(item, "total").number()) {
      progress.counters.push_back({text_in(item, "name").text_or(""), *total});
    }
  });
  return progress;
}

}  // namespace

TypedJson run_event_json(const RunEvent& event) {
  JsonObject object;
  const std::string_view type = std::visit(
      [&](const auto& content) {
        object.add("time", content.time);
        return fill(object, content);
      },
      event);
  return {type, object.finish()};
}

std::optional<RunEvent> read_run_event(std::string_view type, const JsonNode& object) {
  if (type == "sample") return read_sample(object);
  if (type == "progress") return read_progress(object);
  if (type == "start") return read_start(object);
  if (type == "exit") {
    return CommandExit{read_time(object), number_in(object, "status"), text_in(object, "signal")};
  }
  if (type != "section") return std::nullopt;
  return SectionEdge{read_time(object), text_in(object, "name").text_or(""),
                     text_in(object, "edge").text_or("") == "begin"};
}

}  // namespace gwatt

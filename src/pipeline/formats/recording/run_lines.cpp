#include "pipeline/formats/recording/run_lines.hpp"

#include <algorithm>

#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/json_records.hpp"

namespace gwatt::app {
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
                    reading.add("throttle", gpu.throttle, FieldKind::causes);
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
  if (start.visible) object.add_json("visible", json_array(*start.visible, text::format_number));
  if (start.was_running) object.add_bool("was_running", true);
  if (start.gpus_are_named) object.add_bool("gpus_named", true);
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
  object.add_json("pids", json_array(progress.job.own, text::format_number));
  if (progress.lists_unidentified)
    object.add_json("unidentified", json_array(progress.job.unidentified, text::format_number));
  if (progress.job.uses_daemon) object.add_bool("delegates", true);
  if (progress.counts_are_lost) object.add_bool("counts_lost", true);
  object.add_json("counters", json_array(progress.counters, [](const CounterTotal& counter) {
                    JsonObject entry;
                    entry.add("name", counter.name);
                    entry.add("total", counter.total);
                    entry.add("workers", counter.workers);
                    return entry.finish();
                  }));
  return "progress";
}

std::string_view fill(JsonObject& object, const Counts& counts) {
  object.add("since", counts.since);
  object.add_json("counters", json_array(counts.counters, [](const CounterGrowth& counter) {
                    JsonObject entry;
                    entry.add("name", counter.name);
                    if (!counter.labels.empty()) entry.add("labels", counter.labels);
                    entry.add("amount", counter.amount);
                    return entry.finish();
                  }));
  return "counts";
}

std::string_view fill(JsonObject& object, const SectionEdge& edge) {
  object.add("name", edge.name);
  object.add("edge", std::string(edge.begins ? "begin" : "end"));
  return "section";
}

Value number_in(const JsonNode& object, std::string_view key) {
  return read_member(object, {key, "", FieldKind::gauge, ""});
}

Value text_in(const JsonNode& object, std::string_view key, std::size_t longest = longest_name) {
  const Value value = read_member(object, {key, "", FieldKind::text, ""});
  return value.present() ? std::string(text::utf8_prefix(*value.text(), longest)) : value;
}

bool is_true(const JsonNode& object, std::string_view key) {
  const JsonNode* const member = object.find(key);
  return member != nullptr && member->number != 0;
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
  std::vector<int> visible;
  for_each_item(object, "visible", [&](const JsonNode& gpu) {
    if (gpu.number >= 0 && gpu.number < 1e6 && visible.size() < most_items)
      visible.push_back(static_cast<int>(gpu.number));
  });
  if (object.find("visible") != nullptr) start.visible = std::move(visible);
  start.was_running = is_true(object, "was_running");
  start.gpus_are_named = is_true(object, "gpus_named");
  return start;
}

std::vector<unsigned> pids_in(const JsonNode& object, std::string_view key) {
  std::vector<unsigned> pids;
  for_each_item(object, key, [&](const JsonNode& pid) {
    if (pid.number > 0 && pid.number < 4e9) pids.push_back(static_cast<unsigned>(pid.number));
  });
  std::ranges::sort(pids);
  return pids;
}

Progress read_progress(const JsonNode& object) {
  Progress progress{
      read_time(object),
      number_in(object, "cpu_time"),
      number_in(object, "ram_used"),
      number_in(object, "busiest_cpu_util"),
      {pids_in(object, "pids"), pids_in(object, "unidentified"), is_true(object, "delegates")},
      {},
      is_true(object, "counts_lost"),
      object.find("unidentified") != nullptr};
  for_each_item(object, "counters", [&](const JsonNode& item) {
    if (const auto total = number_in(item, "total").number()) {
      progress.counters.push_back({text_in(item, "name").text_or(""), *total,
                                   range_checked(number_in(item, "workers"), 0, 1e6).number_or(0)});
    }
  });
  return progress;
}

Counts read_counts(const JsonNode& object) {
  const double time = read_time(object);
  Counts counts{time, range_checked(number_in(object, "since"), 0, time).number_or(time), {}};
  for_each_item(object, "counters", [&](const JsonNode& item) {
    if (const auto amount = range_checked(number_in(item, "amount"), 0, 1e20).number()) {
      counts.counters.push_back(
          {text_in(item, "name").text_or(""), text_in(item, "labels").text_or(""), *amount});
    }
  });
  return counts;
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
  if (type == "counts") return read_counts(object);
  if (type == "start") return read_start(object);
  if (type == "exit") {
    return CommandExit{read_time(object), number_in(object, "status"), text_in(object, "signal")};
  }
  if (type != "section") return std::nullopt;
  return SectionEdge{read_time(object), text_in(object, "name").text_or(""),
                     text_in(object, "edge").text_or("") == "begin"};
}

}  // namespace gwatt::app

#include "pipeline/formats/recording/recording.hpp"

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/formats/io/line_reader.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "pipeline/formats/recording/governor_record.hpp"
#include "pipeline/formats/recording/slim_snapshot.hpp"

namespace gwatt::app {
namespace {

// `object` is JSON with at least one member.
std::string line_of(std::string_view type, std::string_view object) {
  return "{\"type\": " + json_string(type).append(", ").append(object.substr(1)) + "\n";
}

// A line must fit the reader's limit. Commands are cut first, then the lists, marked incomplete.
std::string snapshot_line(const Snapshot& snapshot, RecordingEncoder::Snapshots style) {
  constexpr std::size_t shortened_command = 200;
  const auto encode = [style](const Snapshot& one) {
    return style == RecordingEncoder::Snapshots::slim
               ? slim_snapshot_line(one)
               : line_of("snapshot", snapshot_json(one, IncludeEvents::left_out));
  };
  std::string line = encode(snapshot);
  if (line.size() <= LineReader::max_line_bytes) return line;
  Snapshot smaller = snapshot;
  for (bool halves = false; line.size() > LineReader::max_line_bytes; halves = true) {
    bool has_processes = false;
    for (Gpu& gpu : smaller.gpus) {
      std::vector<Process>& listed = gpu.processes.items;
      has_processes = has_processes || listed.size() > 1;
      for (Process& process : listed) {
        if (const std::string* const command = process[ProcessField::command].text())
          process[ProcessField::command] =
              std::string(text::utf8_prefix(*command, shortened_command));
      }
      if (!halves || listed.size() < 2) continue;
      std::ranges::sort(listed, std::greater(), [](const Process& process) {
        return std::pair(process[ProcessField::gpu_util].number(),
                         process[ProcessField::mem_used].number());
      });
      listed.resize(listed.size() / 2);
      gpu.processes.missing = Reason::error;
    }
    if (!has_processes) break;
    line = encode(smaller);
  }
  return line;
}

constexpr std::size_t max_items = 256;
constexpr std::size_t max_name_bytes = 1024;
constexpr std::size_t max_command_bytes = 16384;

std::string_view fill(JsonObject& object, const PowerSample& sample) {
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const std::string name(host_parts.at(part));
    const auto& [power, energy] = sample.host.at(part);
    if (power.reason() != Reason::unsupported) object.add(name + "_power", power);
    if (energy.reason() != Reason::unsupported) object.add(name + "_energy", energy);
  }
  object.add_json("readings", json_array(sample.gpus, [](const GpuSample& gpu) {
                    JsonObject reading = json_object(
                        {{"gpu", gpu.gpu}, {"power", gpu.power}, {"energy", gpu.energy}});
                    reading.add("gpu_util", gpu.gpu_util);
                    reading.add("throttle", gpu.throttle, FieldKind::causes);
                    return reading.finish();
                  }));
  if (sample.rails.empty()) return "sample";
  object.add_json("rails", json_array(sample.rails, [](const RailSample& rail) {
                    return json_object({{"name", rail.name}, {"power", rail.power}}).finish();
                  }));
  return "sample";
}

std::string_view fill(JsonObject& object, const CommandStart& start) {
  object.add("command", start.command);
  if (start.visible) object.add_json("visible", json_array(*start.visible, text::format_number));
  if (start.was_running) object.add_bool("was_running", true);
  if (start.gpus_are_named) object.add_bool("gpus_named", true);
  if (start.sharers > 1) object.add("sharers", start.sharers);
  return "start";
}

std::string_view fill(JsonObject& object, const CommandExit& exit) {
  object.add("status", exit.status);
  object.add("signal", exit.signal);
  return "exit";
}

std::string gauge_json(const GaugeReading& gauge) {
  JsonObject entry = json_object({{"name", gauge.name}, {"value", gauge.value}});
  if (gauge.observations) {
    entry.add("sum", gauge.observations->sum);
    entry.add("count", gauge.observations->count);
  }
  return entry.finish();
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
  object.add_json(
      "counters", json_array(progress.counters, [](const CounterTotal& counter) {
        JsonObject entry = json_object(
            {{"name", counter.name}, {"total", counter.total}, {"workers", counter.workers}});
        if (!counter.source.empty()) entry.add("source", counter.source);
        if (counter.is_busy) entry.add_bool("busy", *counter.is_busy);
        return entry.finish();
      }));
  if (!progress.gauges.empty()) object.add_json("gauges", json_array(progress.gauges, gauge_json));
  return "progress";
}

std::string_view fill(JsonObject& object, const CounterDeltas& counts) {
  object.add("since", counts.since);
  object.add_json("counters", json_array(counts.counters, [](const CounterGrowth& counter) {
                    JsonObject entry = json_object({{"name", counter.name}});
                    if (!counter.labels.empty()) entry.add("labels", counter.labels);
                    entry.add("amount", counter.amount);
                    if (!counter.source.empty()) entry.add("source", counter.source);
                    if (counter.was_busy) entry.add_bool("was_busy", true);
                    if (counter.is_busy) entry.add_bool("busy", true);
                    if (counter.is_brief) entry.add_bool("brief", true);
                    return entry.finish();
                  }));
  return "counts";
}

std::string_view fill(JsonObject& object, const SectionEdge& edge) {
  object.add("name", edge.name);
  object.add("edge", std::string(edge.begins ? "begin" : "end"));
  return "section";
}

std::string_view fill(JsonObject& object, const GovernorReport& report) {
  add_governor_report(report, object);
  return "governor";
}

std::string run_event_line(const RunEvent& event) {
  const auto line = [](const auto& content) {
    JsonObject object = json_object({{"time", content.time}});
    const std::string_view type = fill(object, content);
    return line_of(type, object.finish());
  };
  return std::visit(line, event);
}

Value number_in(const JsonNode& object, std::string_view key) {
  return read_member(object, {key, "", FieldKind::gauge, ""});
}

Value text_in(const JsonNode& object, std::string_view key,
              std::size_t max_bytes = max_name_bytes) {
  const Value value = read_member(object, {key, "", FieldKind::text, ""});
  return value.present() ? std::string(text::utf8_prefix(*value.text(), max_bytes)) : value;
}

bool is_true(const JsonNode& object, std::string_view key) { return object[key].number != 0; }

PowerSample read_sample(const JsonNode& object) {
  PowerSample sample{read_time(object), {}, {}};
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const std::string name(host_parts.at(part));
    sample.host.at(part) = {number_in(object, name + "_power"),
                            number_in(object, name + "_energy")};
  }
  for (const JsonNode& item : object["readings"]) {
    const auto field = [&](GpuField wanted) { return read_member(item, info_of(wanted)); };
    using enum GpuField;
    sample.gpus.push_back(
        {{field(power), field(energy)}, read_gpu_index(item), field(gpu_util), field(throttle)});
  }
  for (const JsonNode& item : object["rails"]) {
    if (sample.rails.size() < max_items)
      sample.rails.push_back({text_in(item, "name").text_or(""), number_in(item, "power")});
  }
  return sample;
}

CommandStart read_start(const JsonNode& object) {
  CommandStart start{read_time(object), text_in(object, "command", max_command_bytes).text_or("")};
  std::vector<int> visible;
  for (const JsonNode& gpu : object["visible"]) {
    if (gpu.number >= 0 && gpu.number < 1e6 && visible.size() < max_items)
      visible.push_back(static_cast<int>(gpu.number));
  }
  if (object.find("visible") != nullptr) start.visible = std::move(visible);
  start.was_running = is_true(object, "was_running");
  start.gpus_are_named = is_true(object, "gpus_named");
  start.sharers = static_cast<unsigned>(std::clamp(object["sharers"].number, 1.0, 1e6));
  return start;
}

std::vector<unsigned> pids_in(const JsonNode& object, std::string_view key) {
  std::vector<unsigned> pids;
  for (const JsonNode& pid : object[key]) {
    if (pid.number > 0 && pid.number < 4e9) pids.push_back(static_cast<unsigned>(pid.number));
  }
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
  for (const JsonNode& item : object["counters"]) {
    if (const auto total = number_in(item, "total").number()) {
      progress.counters.push_back({text_in(item, "name").text_or(""), *total,
                                   range_checked(number_in(item, "workers"), 0, 1e6).number_or(0),
                                   text_in(item, "source").text_or("")});
      if (item.find("busy") != nullptr) progress.counters.back().is_busy = is_true(item, "busy");
    }
  }
  for (const JsonNode& item : object["gauges"]) {
    GaugeReading gauge{text_in(item, "name").text_or(""), number_in(item, "value")};
    if (item.find("count") != nullptr)
      gauge.observations = {item["sum"].number, item["count"].number};
    if (gauge.value.present() && progress.gauges.size() < max_items)
      progress.gauges.push_back(std::move(gauge));
  }
  return progress;
}

CounterDeltas read_counts(const JsonNode& object) {
  const double time = read_time(object);
  CounterDeltas counts{
      time, range_checked(number_in(object, "since"), 0, time).number_or(time), {}};
  for (const JsonNode& item : object["counters"]) {
    if (const auto amount = range_checked(number_in(item, "amount"), 0, 1e20).number()) {
      counts.counters.push_back({text_in(item, "name").text_or(""),
                                 text_in(item, "labels").text_or(""), *amount,
                                 text_in(item, "source").text_or(""), is_true(item, "was_busy"),
                                 is_true(item, "busy"), is_true(item, "brief")});
    }
  }
  return counts;
}

}  // namespace

std::string RecordingEncoder::next(const Tick& tick) {
  const Snapshot& snapshot = tick.snapshot;
  std::string lines;
  if (!std::exchange(has_header_, true)) {
    JsonObject header =
        json_object({{"version", recording_version}, {"gwatt", std::string(GWATT_VERSION)}});
    header.add("interval", interval_);
    lines += line_of("header", header.finish());
  }
  const auto before = std::exchange(notices_, {snapshot.notices.begin(), snapshot.notices.end()});
  for (const std::string& text : snapshot.notices) {
    if (before.contains(text)) continue;
    lines += line_of("notice", json_object({{"time", snapshot.time}, {"text", text}}).finish());
  }
  for (const XidEvent& event : snapshot.events) lines += line_of("xid", event_json(event));
  for (const RunEvent& event : tick.run_events) lines += run_event_line(event);
  return lines += snapshot_line(snapshot, style_);
}

std::optional<RunEvent> read_run_event(std::string_view type, const JsonNode& object) {
  if (type == "sample") return read_sample(object);
  if (type == "progress") return read_progress(object);
  if (type == "counts") return read_counts(object);
  if (type == "start") return read_start(object);
  if (type == "governor") return read_governor_report(object);
  if (type == "exit") {
    return CommandExit{read_time(object), number_in(object, "status"), text_in(object, "signal")};
  }
  if (type != "section") return std::nullopt;
  return SectionEdge{read_time(object), text_in(object, "name").text_or(""),
                     text_in(object, "edge").text_or("") == "begin"};
}

}  // namespace gwatt::app

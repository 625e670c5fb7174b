#include "pipeline/formats/recording/governor_record.hpp"

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/formats/io/writing.hpp"

namespace gwatt::app {
namespace {

std::string governed_setting_json(const GovernorReport::Setting& setting) {
  JsonObject object = json_object({{"name", setting.name}});
  for (const control::SettingInfo& info : control::setting_table) {
    const auto found = setting.values.find(info.kind);
    object.add_json(info.name,
                    found != setting.values.end() ? text::format_number(found->second) : "null");
  }
  object.add("duration", setting.duration);
  object.add("trials", setting.trials);
  object.add("slowdown", setting.slowdown);
  object.add("slowdown_error", setting.slowdown_error);
  object.add("saving", setting.saving);
  object.add("saving_error", setting.saving_error);
  object.add_bool("chosen", setting.is_chosen);
  return object.finish();
}

std::string governor_trial_json(const GovernorReport::Trial& trial) {
  return json_object({{"name", trial.name},
                      {"kind", trial.kind},
                      {"begin", trial.begin},
                      {"end", trial.end},
                      {"slowdown", trial.slowdown},
                      {"saving", trial.saving}})
      .finish();
}

std::string short_text(std::string_view words) {
  return std::string(text::utf8_prefix(words, 1024));
}

Value figure_in(const JsonNode& object, std::string_view key) {
  return range_checked(read_member(object, {key, "", FieldKind::gauge, ""}), -1e15, 1e15);
}

template <class Read>
auto items_in(const JsonNode& list, const Read& read) {
  constexpr std::size_t max_listed = 256;
  std::vector<decltype(read(list))> items;
  for (const JsonNode& item : list) {
    if (items.size() < max_listed) items.push_back(read(item));
  }
  return items;
}

GovernorReport::Setting read_governed_setting(const JsonNode& item) {
  control::SettingValues values;
  for (const control::SettingInfo& info : control::setting_table) {
    if (const auto value = figure_in(item, info.name).number()) values[info.kind] = *value;
  }
  return {values,
          short_text(item["name"].text),
          figure_in(item, "duration").number_or(0),
          figure_in(item, "trials").number_or(0),
          figure_in(item, "slowdown"),
          figure_in(item, "slowdown_error"),
          figure_in(item, "saving"),
          figure_in(item, "saving_error"),
          item["chosen"].number != 0};
}

GovernorReport::Trial read_governor_trial(const JsonNode& item) {
  return {short_text(item["name"].text),         short_text(item["kind"].text),
          figure_in(item, "begin").number_or(0), figure_in(item, "end").number_or(0),
          figure_in(item, "slowdown"),           figure_in(item, "saving")};
}

}  // namespace

void add_governor_report(const GovernorReport& report, JsonObject& object) {
  object.add("slowdown", report.slowdown);
  object.add("slowdown_error", report.slowdown_error);
  object.add("saved_energy", report.saved_energy);
  object.add("saved_energy_error", report.saved_energy_error);
  object.add_json("gpus", json_array(report.gpus, text::format_number));
  object.add("counter", report.counter);
  object.add("energy_scope", report.energy_scope);
  object.add_bool("server", report.is_server);
  object.add("max_slowdown", report.max_slowdown);
  object.add("max_latency", report.max_latency);
  object.add("phases", report.phases);
  object.add("settled_after", report.settled_after);
  object.add_json("settings", json_array(report.settings, governed_setting_json));
  object.add_json("trials", json_array(report.trials, governor_trial_json));
  object.add_json("notes", json_array(report.notes, json_string));
}

GovernorReport read_governor_report(const JsonNode& object) {
  const auto index = [](const JsonNode& gpu) {
    return static_cast<int>(std::clamp(gpu.number, 0.0, 1e6));
  };
  return {read_time(object),
          items_in(object["gpus"], index),
          unless_empty(short_text(object["counter"].text)),
          unless_empty(short_text(object["energy_scope"].text)),
          figure_in(object, "max_slowdown"),
          figure_in(object, "max_latency"),
          object["server"].number != 0,
          figure_in(object, "saved_energy").number_or(0),
          figure_in(object, "saved_energy_error").number_or(0),
          figure_in(object, "slowdown").number_or(0),
          figure_in(object, "slowdown_error").number_or(0),
          figure_in(object, "phases").number_or(0),
          figure_in(object, "settled_after"),
          items_in(object["settings"], read_governed_setting),
          items_in(object["trials"], read_governor_trial),
          items_in(object["notes"], [](const JsonNode& note) { return short_text(note.text); })};
}

}  // namespace gwatt::app

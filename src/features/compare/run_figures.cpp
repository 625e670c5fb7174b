#include "features/compare/run_figures.hpp"

#include "features/report/file_report.hpp"
#include "features/report/views/summary_views.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/history/segments.hpp"
#include "pipeline/formats/io/line_reader.hpp"
#include "pipeline/progress/counter_rate.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_summary_bytes = 64U << 20U, max_compared_items = 1000;

Value amount_in(const JsonNode& object, const std::string& key) {
  const JsonNode& node = object[key];
  if (node.type == JsonNode::Type::text) throw BadLine(key + " is no number");
  return node.type == JsonNode::Type::number ? range_checked(node.number, 0, 1e30) : Value();
}

Value words_in(const JsonNode& object, std::string_view key) {
  return unless_empty(object[key].text);
}

Figure sensor_figure(const Value& value, const Value& error, double runs) {
  const Value mean = scaled(value, 1, runs);
  return {mean, scaled(error, 1, runs), mean.number_or(0) * energy::calibration_error};
}

// Twice the standard error covers about 95 % of the means of as many runs.
void add_spread(const JsonNode& repeat, const std::string& key, double runs, Figure& figure,
                double scale = 1) {
  if (const auto deviation = scaled(amount_in(repeat, key + "_stdev"), scale).number())
    figure.error = figure.error.number_or(0) + 2 * *deviation / std::sqrt(runs);
}

void read_gpus(const JsonNode& summary, RunFigures& run) {
  const bool knows_use = summary["used_energy"].type == JsonNode::Type::number;
  for (const JsonNode& gpu : summary["gpus"]) {
    const JsonNode* const counted = gpu.find("counted");
    const bool is_unused = gpu["used"].type == JsonNode::Type::boolean && gpu["used"].number == 0;
    if (counted != nullptr ? counted->number == 0 : knows_use && is_unused) continue;
    run.gpu_models.insert(words_in(gpu, "name").text_or("GPU"));
    const std::string place = run.hostname.present() ? run.hostname.text_or("") + " " +
                                                           text::format_number(gpu["gpu"].number)
                                                     : "";
    run.sensors.insert(words_in(gpu, "uuid").text_or(place));
    const Value peak = amount_in(gpu, "peak_mem_used");
    if (peak.number() > run.peak_mem_used.value.number()) run.peak_mem_used.value = peak;
  }
  if (summary["gpus"].size == 1) run.sensors.insert(run.hostname.text_or(""));
  if (run.sensors.contains("")) run.sensors.clear();
}

// The first release's `energy` was of all GPUs, and its summaries have no `attribution`.
std::string energy_key(const JsonNode& summary) {
  if (summary["gpus"].size == 1 && summary["widest_scope"].type == JsonNode::Type::text)
    return "widest_energy";
  const bool is_of_all_gpus = summary.find("attribution") == nullptr;
  return is_of_all_gpus && amount_in(summary, "used_energy").present() ? "used_energy" : "energy";
}

void read_counter(const JsonNode& counter, const std::string& unit_key, RunFigures& run) {
  const double total = amount_in(counter, "total").number_or(0) / run.runs;
  if (total <= 0 || counts_time(std::string(counter["name"].text))) return;
  RunFigures::Counter& own = run.counters.emplace_back(
      RunFigures::Counter{std::string(counter["name"].text), total, {}, {}});
  own.is_timed = counter["timed"].number != 0;
  own.rate.value = amount_in(counter, "rate");
  const Value each = amount_in(counter, unit_key);
  const Value error = unit_key == "energy_per_unit" ? amount_in(counter, "energy_per_unit_error")
                                                    : scaled(run.energy.error, each.number_or(0),
                                                             run.energy.value.number_or(0));
  own.energy_per_unit = sensor_figure(each, error, 1);
  // What is not the sensor's in that error is the counter's timing.
  if (error.present() && each.number() > 0.0)
    own.rate.error =
        scaled(own.rate.value, std::max(error.number_or(0) - own.energy_per_unit.calibration, 0.0),
               each.number_or(0));
}

std::string failure_in(const JsonNode& summary) {
  if (const Value signal = words_in(summary, "signal"); signal.present())
    return "was killed by " + signal.text_or("");
  const double status = summary["exit_status"].number;
  return status != 0 ? "ended with status " + text::format_number(status) : "";
}

// Returns nothing if the file is to be read as a recording or a log.
std::optional<RunFigures> read_stored_summary(const std::string& path, const std::string& name) {
  if (is_directory(path)) return std::nullopt;
  LineReader reader(path);
  std::string head(reader.look_ahead(1U << 16U));
  std::erase_if(head, [](unsigned char one) { return std::isspace(one) != 0; });
  const auto has_type = [&](const std::string& type) {
    return text::contains(head, R"("type":")" + type + '"');
  };
  if (has_type("header") || has_type("snapshot")) return std::nullopt;
  if (!head.starts_with('{') && !has_type("summary")) return std::nullopt;
  JsonLine parser;
  try {
    const JsonNode& object = parser.parse(text::trim(reader.look_ahead(max_summary_bytes)));
    const std::string_view type = object["type"].text;
    if (type == "summary" && object["version"].number <= summary_version)
      return RunFigures::from_summary(object);
    if (type == "summary")
      throw Error(Failure::failed, name + " is a summary of version " +
                                       text::format_number(object["version"].number) +
                                       ". Use a newer gwatt");
    if (object.find("version") != nullptr)
      throw Error(Failure::failed, name +
                                       " is not the summary of one run. Give a file of `gwatt run "
                                       "--summary`, or a recording");
  } catch (const BadLine&) {
    if (has_type("summary"))
      throw Error(Failure::failed, name +
                                       " is not one whole summary of at most 64 MiB. Give the file "
                                       "as `gwatt run --summary` wrote it, or the run's recording");
  }
  return std::nullopt;
}

}  // namespace

RunFigures RunFigures::from_summary(const JsonNode& summary) {
  RunFigures run;
  run.command = words_in(summary, "command");
  run.hostname = words_in(summary, "hostname");
  run.power_mode = words_in(summary, "power_mode");
  run.attribution = words_in(summary, "attribution");
  run.failure = failure_in(summary);
  run.is_unfinished =
      contains(std::array{"pending", "lost"}, summary["missing"]["exit_status"].text);
  run.is_simulated = summary["simulated"].number != 0;
  read_gpus(summary, run);
  const JsonNode& repeat = summary["repeat"];
  run.runs = std::max(repeat["count"].number, 1.0);
  const std::string key = energy_key(summary);
  run.energy_scope = key == "widest_energy" ? summary["widest_scope"].text : "gpu";
  const auto duration_of = [&](const JsonNode& part) {
    return Figure{scaled(amount_in(part, "duration"), 1, run.runs)};
  };
  const auto energy_of = [&](const JsonNode& part) {
    return sensor_figure(amount_in(part, key), amount_in(part, key + "_error"), run.runs);
  };
  run.duration = duration_of(summary);
  run.energy = energy_of(summary);
  add_spread(repeat, "duration", run.runs, run.duration);
  add_spread(repeat, key, run.runs, run.energy);
  run.peak_ram_used.value = amount_in(summary, "peak_ram_used");
  for (const JsonNode& section : summary["sections"]) {
    if (run.sections.size() < max_compared_items)
      run.sections.push_back(
          {std::string(section["name"].text), duration_of(section), energy_of(section)});
  }
  for (const JsonNode& counter : summary["counters"]) {
    if (run.counters.size() < max_compared_items)
      read_counter(
          counter,
          run.energy_scope == "gpu" ? "energy_per_unit" : run.energy_scope + "_energy_per_unit",
          run);
  }
  // A summary has the spread only of whole runs, so a unit is taken to vary by the same share.
  for (Counter& counter : run.counters) {
    add_spread(repeat, "duration", run.runs, counter.rate,
               counter.rate.value.number_or(0) / run.duration.value.number_or(0));
    add_spread(repeat, key, run.runs, counter.energy_per_unit,
               counter.energy_per_unit.value.number_or(0) / run.energy.value.number_or(0));
  }
  return run;
}

RunFigures RunFigures::read(const SourceOptions& source) {
  const std::string name = source.from.value_or("-");
  const RereadableFile file(source);
  std::optional<RunFigures> run = read_stored_summary(file.from_start().from.value_or("-"), name);
  if (run && source.gpus)
    throw Error(Failure::usage, "--gpu chooses among a recording's GPUs, and " + name +
                                    " is a summary. Leave it out");
  // A recording takes the same way as its stored summary, so that the two cannot differ.
  if (!run)
    run = from_summary(JsonLine().parse(summary_json(summarize_file(file.from_start(), {}))));
  run->file = name;
  return std::move(*run);
}

}  // namespace gwatt::app

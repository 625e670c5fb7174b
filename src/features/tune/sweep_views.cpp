#include "features/tune/sweep_views.hpp"

#include "features/report/views/summary_views.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "render/html_page.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

std::string estimate_cell(const Estimate& estimate, std::string_view unit, const Display& display) {
  const auto mean = estimate.mean.number();
  const auto error = estimate.error.number();
  if (!mean) return "-";
  const double like = unit == "s" ? std::clamp(*mean, 1.0, 999.0) : *mean;
  std::string cell = text::with_si_prefix(*mean, unit, like);
  if (!error) return cell;
  cell.erase(cell.find(' '));
  return cell.append(display.pick(" ± ", " +- ")) + text::with_si_prefix(*error, unit, like);
}

std::string change_cell(const Value& change) {
  const auto share = change.number();
  if (!share || *share == 0) return "";
  return (*share > 0 ? "+" : "-") + text::format_fixed(100 * std::abs(*share), 1) + "%";
}

// The first row has the headings. Settings that never ran are left out.
using SweepRow = std::array<std::string, 7>;
std::vector<SweepRow> sweep_rows(const Sweep& sweep, const Display& display) {
  std::vector<SweepRow> rows{{"Setting", "Runs", "Time", "", "Energy", "", ""}};
  const Trial* const best = sweep.recommended();
  for (const Trial& trial : sweep.trials) {
    if (trial.durations.empty()) continue;
    std::vector<std::string> marks(trial.flags.begin(), trial.flags.end());
    if (&trial == best || sweep.is_pareto_optimal(trial))
      marks.insert(marks.begin(), &trial == best ? "best" : "Pareto");
    rows.push_back({trial.title(), std::to_string(trial.durations.size()),
                    estimate_cell(trial.duration(), "s", display),
                    change_cell(sweep.slowdown(trial)), estimate_cell(trial.energy(), "J", display),
                    change_cell(sweep.extra_energy(trial)), text::join(marks, ", ")});
  }
  return rows;
}

std::string trial_json(const Sweep& sweep, const Trial& trial) {
  JsonObject object;
  for (const control::SettingInfo& info : control::setting_table) {
    const auto found = trial.setting.find(info.kind);
    object.add_json(info.name,
                    found != trial.setting.end() ? text::format_number(found->second) : "null");
  }
  object.add("runs", static_cast<double>(trial.durations.size()));
  object.add("duration", trial.duration().mean);
  object.add("duration_error", trial.duration().error);
  object.add("energy", trial.energy().mean);
  object.add("energy_error", trial.energy().error);
  object.add("sensor_error", Estimate::of(trial.sensor_errors).mean);
  object.add("slowdown", sweep.slowdown(trial));
  object.add("saving", sum(0.0, scaled(sweep.extra_energy(trial), -1)));
  object.add_bool("pareto", sweep.is_pareto_optimal(trial));
  object.add_json("flags", json_array(trial.flags, json_string));
  return object.finish();
}

}  // namespace

std::string sweep_text(const Sweep& sweep, const Display& display) {
  const std::vector<SweepRow> rows = sweep_rows(sweep, display);
  Table table;
  for (const std::string& heading : rows.front()) table.columns.push_back({heading, Align::right});
  table.columns.front().align = table.columns.back().align = Align::left;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const Tone tone = rows[row].back().starts_with("best") ? Tone::good : Tone::plain;
    table.rows.push_back(mapped(rows[row], [&](const auto& cell) { return Line(cell, tone); }));
  }
  Line title("gwatt tune on " + sweep.title(), Tone::accent);
  title.add(sweep.simulated ? " (simulated)" : "", Tone::warning).add(": " + sweep.command);
  std::string shown = title.render(display) + "\n" + render_uncut(table.lines(), display) + "\n";
  Tone tone = Tone::strong;
  std::vector<std::string> sentences = sweep.verdict();
  sentences.push_back(sweep.basis());
  for (const std::string& sentence : sentences)
    shown +=
        render(wrapped_lines(sentence, std::exchange(tone, Tone::plain), display, 20), display);
  return shown;
}

std::string sweep_json(const Sweep& sweep) {
  const auto json_of = [&](const Trial& trial) { return trial_json(sweep, trial); };
  const Trial* const best = sweep.recommended();
  JsonObject object = json_object({{"type", std::string("summary")}, {"version", summary_version}});
  object.add("command", sweep.command);
  object.add_json("gpus", json_array(sweep.gpus, text::format_number));
  object.add_bool("simulated", sweep.simulated);
  object.add_bool("complete", sweep.is_complete);
  object.add("max_slowdown", sweep.max_slowdown);
  object.add("energy_scope", sweep.energy_scope);
  const WorkingPart part = sweep.part.value_or(WorkingPart());
  constexpr std::array kinds{"run", "counter", "section"};
  object.add("part", std::string(kinds.at(static_cast<std::size_t>(part.kind))));
  object.add("part_name", part.kind == WorkingPart::Kind::run ? Value() : part.name);
  object.add_json("settings", json_array(sweep.trials, json_of));
  object.add_json("recommendation", best != nullptr ? json_of(*best) : "null");
  object.add_json("verdict", json_array(sweep.verdict(), json_string));
  return object.finish();
}

std::string sweep_page(const Sweep& sweep) {
  JsonObject data;
  data.add_json("sweep", sweep_json(sweep));
  data.add("title", sweep.title());
  data.add("basis", sweep.basis());
  data.add_json("names", json_array(sweep.trials,
                                    [](const Trial& trial) { return json_string(trial.title()); }));
  data.add_json("rows", json_array(sweep_rows(sweep, {}), [](const SweepRow& row) {
                  return json_array(row, json_string);
                }));
  HtmlPage page;
  page.add_data(data.finish());
  return page.finish();
}

}  // namespace gwatt::app

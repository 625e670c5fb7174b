#include "features/compare/comparison_views.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

std::string amount_in_words(ComparedFigure::Kind kind, const Value& value) {
  using Kind = ComparedFigure::Kind;
  const auto number = value.number();
  if (!number) return "-";
  if (kind == Kind::duration) return text::duration(*number);
  if (kind == Kind::rate) return text::three_digits(*number) + "/s";
  return kind >= Kind::peak_mem_used ? text::memory(*number) : text::with_si_prefix(*number, "J");
}

// The cells are the title, A, B, the change and a remark.
std::array<std::string, 5> comparison_cells(const ComparedFigure& figure,
                                            std::string_view plus_minus) {
  std::string change;
  if (const auto share = figure.change.number())
    change = (*share < 0 ? "-" : "+") + text::format_fixed(100 * std::abs(*share), 1) + "%";
  if (const auto error = figure.change_error.number())
    change.append(plus_minus).append(text::format_fixed(100 * *error, 1) + "%");
  const char* const remark = figure.is_within_error() == true ? "within the error" : "";
  return {title_of(figure), amount_in_words(figure.kind, figure.a),
          amount_in_words(figure.kind, figure.b), change,
          figure.is_regression ? "regression" : remark};
}

std::string run_in_words(const RunFigures& run) {
  return run.file + (run.command.present() ? " (" + run.command.text_or("") + ")" : "");
}

std::string gate_in_words(const Comparison& comparison) {
  const std::string limit =
      text::format_number(rounded(100 * comparison.fail_above.value_or(0), 1e6).number_or(0)) + "%";
  if (comparison.failures.empty())
    return "B passes: nothing that is judged is surely more than " + limit + " worse.";
  return "B fails the limit of " + limit + ": " + text::join(comparison.failures, "; ") + ".";
}

// Punctuation is escaped, so that others' text cannot become a link, a tag or another cell.
std::string markdown_text(const std::string& words) {
  std::string escaped;
  const Line shown(words);
  for (const Line::Span& span : shown.spans()) {
    for (const char one : span.text) {
      if (std::string_view("\\`*_[]<>|&~$#@!").find(one) != std::string_view::npos) escaped += '\\';
      escaped += one;
    }
  }
  return escaped;
}

std::string compared_run_json(const RunFigures& run) {
  JsonObject object = json_object({{"file", run.file},
                                   {"command", run.command},
                                   {"hostname", run.hostname},
                                   {"power_mode", run.power_mode},
                                   {"runs", run.runs},
                                   {"energy_scope", run.energy_scope}});
  object.add_json("gpus", json_array(run.gpu_models, json_string));
  object.add_bool("simulated", run.is_simulated);
  return object.finish();
}

std::string compared_figure_json(const ComparedFigure& figure) {
  constexpr std::array names{"duration", "energy",        "energy_per_unit",
                             "rate",     "peak_mem_used", "peak_ram_used"};
  JsonObject object =
      json_object({{"name", std::string(names.at(static_cast<std::size_t>(figure.kind)))},
                   {"section", unless_empty(figure.section)},
                   {"counter", unless_empty(figure.counter)},
                   {"a", figure.a},
                   {"b", figure.b},
                   {"change", figure.change},
                   {"change_error", figure.change_error}});
  const std::optional<bool> is_within = figure.is_within_error();
  is_within ? object.add_bool("within_error", *is_within) : object.add("within_error", Value());
  object.add_bool("regression", figure.is_regression);
  return object.finish();
}

}  // namespace

std::string comparison_text(const Comparison& comparison, const Display& display) {
  constexpr std::size_t max_sentence_lines = 20;
  std::vector<Line> lines{
      Line("A  ", Tone::strong).add(run_in_words(comparison.a)).clipped(display.columns, display),
      Line("B  ", Tone::strong).add(run_in_words(comparison.b)).clipped(display.columns, display),
      {}};
  Table table{{{""}, {"A", Align::right}, {"B", Align::right}, {"Change", Align::right}, {""}}};
  for (const ComparedFigure& figure : comparison.figures) {
    const auto [title, first, second, change, remark] =
        comparison_cells(figure, display.pick(" ± ", " +- "));
    table.rows.push_back(
        {Line(title).clipped(std::max<std::size_t>(40, display.columns / 2), display), Line(first),
         Line(second), Line(change),
         Line(remark, figure.is_regression ? Tone::alarm : Tone::faint)});
  }
  append_all(lines, table.lines());
  lines.emplace_back();
  for (const std::string& note : comparison.notes)
    append_all(lines, wrapped_lines(note + ".", Tone::faint, display, max_sentence_lines));
  if (comparison.fail_above)
    append_all(lines, wrapped_lines(gate_in_words(comparison),
                                    comparison.failures.empty() ? Tone::good : Tone::alarm, display,
                                    max_sentence_lines));
  return render_uncut(lines, display);
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string page = "- A: " + markdown_text(run_in_words(comparison.a)) +
                     "\n- B: " + markdown_text(run_in_words(comparison.b)) +
                     "\n\n| Figure | A | B | Change | Remark |\n|---|--:|--:|--:|---|\n";
  for (const ComparedFigure& figure : comparison.figures)
    page +=
        "| " + text::join(mapped(comparison_cells(figure, " ± "), markdown_text), " | ") + " |\n";
  page += "\n";
  for (const std::string& note : comparison.notes) page += "- " + markdown_text(note) + ".\n";
  return comparison.fail_above ? page + "\n**" + markdown_text(gate_in_words(comparison)) + "**\n"
                               : page;
}

std::string comparison_json(const Comparison& comparison) {
  JsonObject object = json_object({{"type", std::string("comparison")}, {"version", 1.0}});
  object.add_json("a", compared_run_json(comparison.a));
  object.add_json("b", compared_run_json(comparison.b));
  object.add_bool("same_sensors", comparison.has_same_sensors);
  object.add_json("figures", json_array(comparison.figures, compared_figure_json));
  object.add_json("notes", json_array(comparison.notes, json_string));
  object.add("fail_above", comparison.fail_above ? *comparison.fail_above : Value());
  object.add_json("failures", json_array(comparison.failures, json_string));
  return object.finish();
}

}  // namespace gwatt::app

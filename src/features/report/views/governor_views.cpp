#include "features/report/views/governor_views.hpp"

#include "features/report/views/cost_sentence.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "pipeline/formats/recording/governor_record.hpp"
#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

// Returns joules as a share of what the run would have taken at the default.
Value share_of_default(double joules, const GovernorReport& report, const Summary& summary) {
  if (joules == 0) return 0.0;
  const Value at_default = sum(summary.measurement.widest().energy, report.saved_energy);
  return at_default.present() ? rounded(joules / at_default.number_or(0), 1e5) : at_default;
}

std::string percent_with_error(const Value& share, const Value& error, const Display& display) {
  if (!share.present()) return "-";
  std::string shown = text::format_fixed(std::round(1000 * share.number_or(0)) / 10 + 0.0, 1);
  if (error.present()) {
    shown.append(display.pick(" ± ", " +- ")) +=
        text::format_fixed(std::ceil(1000 * error.number_or(0)) / 10, 1);
  }
  return shown + "%";
}

std::string result_sentence(const GovernorReport& report, const Summary& summary,
                            const Display& display) {
  if (report.saved_energy_error == 0) return "The governor changed nothing.";
  const std::string scope = report.energy_scope.text_or("gpu");
  const double joules = std::abs(report.saved_energy);
  return std::string("The governor ") + (report.saved_energy < 0 ? "cost " : "saved ") +
         percent_with_error(share_of_default(joules, report, summary),
                            share_of_default(report.saved_energy_error, report, summary), display) +
         " of the " +
         (scope == "board" ? "board's"
          : scope == "gpu" ? "GPUs'"
                           : "GPUs' and the CPU's") +
         " energy (" + text::with_si_prefix(joules, "J") + "), for " +
         percent_with_error(std::abs(report.slowdown), report.slowdown_error, display) +
         (report.slowdown < 0 ? " less " : " more ") + (report.is_server ? "latency." : "time.");
}

// A server's GPUs are paid for whether it is slower or not.
std::string rent_sentence(const GovernorReport& report, const Summary& summary) {
  const CostRates& rates = summary.rates;
  const double lost = report.slowdown / (1 + report.slowdown);
  const double rent = lost * rates.gpu_cost(summary.charged_use()).number_or(0);
  if (report.is_server || rent <= 0) return "";
  const ChargedUse saved{std::max(report.saved_energy, 0.0), 0.0};
  const std::string begin = "The lost time costs " + money_in_words(rent) + " in rent, which is ";
  const std::string advice = " To pay less, use `gwatt run`.";
  if (const auto gain = rates.energy_cost(saved).number()) {
    return begin + (rent > *gain ? "more" : "less") + " than the " + money_in_words(*gain) +
           " that the saved energy is worth." + (rent > *gain ? advice : "");
  }
  const double kwh = rates.facility_kwh(saved).number_or(0);
  if (kwh <= 0) return begin + "not made up for." + advice;
  return begin + "more than the saved energy is worth, unless a kWh costs over " +
         money_in_words(rent / kwh) + ".";
}

std::vector<std::string> governor_verdict(const GovernorReport& report, const Summary& summary,
                                          const Display& display) {
  std::vector<std::string> sentences{result_sentence(report, summary, display)};
  const auto say_if = [&](bool holds, const std::string& sentence) {
    if (holds) sentences.push_back(sentence);
  };
  const std::string rent = rent_sentence(report, summary);
  say_if(!rent.empty(), rent);
  const bool has_settled = report.settled_after.present();
  say_if(!has_settled && (report.notes.empty() || !report.settings.empty()),
         "Its search did not finish. That takes a minute or two of steady work.");
  say_if(has_settled && (report.settings.empty() || report.settings.front().is_chosen),
         "No setting was surely cheaper within the bound, so it kept the default.");
  say_if(!report.settings.empty(), "It measured " + report.counter.text_or("the job") +
                                       " against the default, within this run.");
  say_if(report.phases > 1, "It searched " + text::format_number(report.phases) +
                                " times, as the job changed. The table is of the longest phase.");
  for (const std::string& note : report.notes)
    sentences.push_back(
        text::upper(note.substr(0, 1)).append(note, std::min<std::size_t>(1, note.size())) + ".");
  return sentences;
}

}  // namespace

std::vector<Line> governor_lines(const Summary& summary, const Display& display) {
  if (!summary.governor) return {};
  std::vector<Line> lines;
  Tone tone = Tone::strong;
  for (const std::string& sentence : governor_verdict(*summary.governor, summary, display))
    append_all(lines, wrapped_lines(sentence, std::exchange(tone, Tone::plain), display, 12));
  Table table{{{"Setting"},
               {"Time", Align::right},
               {"Trials", Align::right},
               {"Slowdown", Align::right},
               {"Saving", Align::right},
               {""}}};
  for (const GovernorReport::Setting& setting : summary.governor->settings) {
    const bool is_default = setting.values.empty();
    const std::array<std::string, 6> cells{
        setting.name,
        text::duration(setting.duration),
        is_default ? "" : text::format_number(setting.trials),
        is_default ? "" : percent_with_error(setting.slowdown, setting.slowdown_error, display),
        is_default ? "" : percent_with_error(setting.saving, setting.saving_error, display),
        setting.is_chosen ? "best" : ""};
    table.rows.push_back(mapped(cells, [&](const std::string& cell) {
      return Line(cell, setting.is_chosen ? Tone::good : Tone::plain);
    }));
  }
  if (!table.rows.empty()) append_all(lines, table.lines());
  return lines;
}

std::string governor_json(const Summary& summary) {
  if (!summary.governor) return "null";
  const GovernorReport& report = *summary.governor;
  JsonObject object =
      json_object({{"saving", share_of_default(report.saved_energy, report, summary)},
                   {"saving_error", share_of_default(report.saved_energy_error, report, summary)}});
  add_governor_report(report, object);
  object.add_json("verdict", json_array(governor_verdict(report, summary, {}), json_string));
  return object.finish();
}

}  // namespace gwatt::app

#include <algorithm>
#include <map>

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "views/sweep_views.hpp"

namespace gwatt::views {
namespace {

using namespace analysis;

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>gwatt report</title>
<style>
:root { color-scheme: light dark; --faint: #7d8694; --rule: #8884; --front: #2f8be0; --best: #1a9e62 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 860px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin: .2em 0 } code { overflow-wrap: anywhere } div { overflow-x: auto }
table { border-collapse: collapse; width: 100%; white-space: nowrap }
td, th { padding: .3em .7em; border-bottom: 1px solid var(--rule); text-align: right }
td:first-child, th:first-child, td:last-child { text-align: left }
svg { width: 100%; min-width: 560px; font-size: 12px } text { fill: currentColor }
.grid { stroke: var(--rule) } .limit { stroke: var(--faint); stroke-dasharray: 5 4 }
polyline { fill: none; stroke: var(--front); stroke-width: 2 }
g { --paint: var(--faint) } g.front { --paint: var(--front) } g.best { --paint: var(--best) }
g circle { fill: var(--paint) } g line { stroke: var(--paint) } g.best text { font-weight: bold }
</style></head><body>
)";

constexpr double left = 80, right = 770, top = 20, bottom = 380;

std::string escaped(std::string_view text) {
  std::string html;
  for (const char character : text::printable(text)) {
    const bool is_special = character == '<' || character == '&' || character == '"';
    html += is_special ? "&#" + std::to_string(character) + ";" : std::string(1, character);
  }
  return html;
}

std::string element(std::string_view name, std::string_view attributes, const std::string& inside) {
  return ("<" + std::string(name)).append(attributes).append(">" + inside + "</").append(name) +
         ">";
}

std::string at(const char* name, double place) {
  return std::string(" ") + name + "=\"" + text::format_fixed(place, 1) + "\"";
}

std::string line(double x1, double y1, double x2, double y2, const std::string& kind = "") {
  return element(
      "line", at("x1", x1) + at("y1", y1) + at("x2", x2) + at("y2", y2) + " class=\"" + kind + "\"",
      "");
}

std::string label(double x, double y, const std::string& anchor, const std::string& words) {
  return element("text", at("x", x) + at("y", y) + " text-anchor=\"" + anchor + "\"",
                 escaped(words));
}

struct Axis {
  double from, to;
  double least = HUGE_VAL, most = -HUGE_VAL;

  void cover(double value) {
    least = std::min(least, 0.96 * value);
    most = std::max(most, 1.04 * value + 1e-9);
  }

  [[nodiscard]] double place(double value) const {
    return std::lerp(from, to, std::clamp((value - least) / (most - least), 0.0, 1.0));
  }

  [[nodiscard]] std::vector<double> ticks() const {
    const double rough = (most - least) / 7;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    std::vector<double> all;
    const double first = std::ceil(least / step) * step;
    for (int tick = 0; first + tick * step <= most; ++tick) all.push_back(first + tick * step);
    return all;
  }
};

double mean_of(const Estimate& estimate) { return estimate.mean.number().value_or(0); }

std::string point(const Sweep& sweep, const Trial& trial, const Axis& x, const Axis& y) {
  const double time = mean_of(trial.duration());
  const double energy = mean_of(trial.energy());
  const double wide = trial.duration().error.number().value_or(0);
  const double high = trial.energy().error.number().value_or(0);
  const bool is_best = &trial == sweep.recommended();
  const bool is_default = trial.setting.empty();
  const char* const kind = is_best ? "best" : sweep.is_on_front(trial) ? "front" : "";
  std::string marks =
      element("title", "",
              escaped(trial.title() + ": " + text::duration(time) + ", " +
                      text::with_si_prefix(energy, "J"))) +
      line(x.place(time - wide), y.place(energy), x.place(time + wide), y.place(energy)) +
      line(x.place(time), y.place(energy - high), x.place(time), y.place(energy + high)) +
      element("circle",
              at("cx", x.place(time)) + at("cy", y.place(energy)) + at("r", is_best ? 7 : 4.5), "");
  // The default tends to lie on the highest setting.
  if (sweep.trials.size() <= 20 || is_best || is_default) {
    marks +=
        label(x.place(time) + 9, y.place(energy) + (is_default ? 16 : -8), "start", trial.title());
  }
  return element("g", std::string(" class=\"") + kind + "\"", marks);
}

std::string chart(const Sweep& sweep) {
  Axis x{left, right};
  Axis y{bottom, top};
  std::multimap<double, const Trial*> by_time;
  for (const Trial& trial : sweep.trials) {
    if (!trial.energy().mean.present()) continue;
    x.cover(by_time.emplace(mean_of(trial.duration()), &trial)->first);
    y.cover(mean_of(trial.energy()));
  }
  if (by_time.empty()) return "";
  std::string svg = label((left + right) / 2, bottom + 42, "middle", "Time of a run") +
                    label(4, 12, "start", "Energy");
  for (const double tick : x.ticks()) {
    svg += line(x.place(tick), top, x.place(tick), bottom, "grid") +
           label(x.place(tick), bottom + 18, "middle", text::duration(tick));
  }
  for (const double tick : y.ticks()) {
    svg += line(left, y.place(tick), right, y.place(tick), "grid") +
           label(left - 8, y.place(tick) + 4, "end", text::with_si_prefix(tick, "J"));
  }
  const double limit = mean_of(sweep.trials.front().duration()) * (1 + sweep.max_slowdown);
  if (limit > x.least && limit < x.most) {
    svg += line(x.place(limit), top, x.place(limit), bottom, "limit") +
           label(x.place(limit), top - 6, "middle", "slowest allowed");
  }
  std::string front;
  std::string points;
  for (const auto& [time, trial] : by_time) {
    points += point(sweep, *trial, x, y);
    if (!sweep.is_on_front(*trial)) continue;
    front += text::format_fixed(x.place(time), 1) + "," +
             text::format_fixed(y.place(mean_of(trial->energy())), 1) + " ";
  }
  svg += element("polyline", " points=\"" + front + "\"", "") + points;
  return element(
      "div", "",
      element("svg", R"( viewBox="0 0 860 430" role="img" aria-label="Energy against time")", svg));
}

}  // namespace

std::string sweep_page(const Sweep& sweep) {
  std::string page(page_start);
  page += element("p", "",
                  std::string(sweep.simulated ? "<b>Simulated.</b> " : "") + "gwatt tune on " +
                      sweep.title() + ": " + element("code", "", escaped(sweep.command)));
  const char* tag = "h1";
  for (const std::string& sentence : sweep.verdict())
    page += element(std::exchange(tag, "p"), "", escaped(sentence));
  page += element("p", "", escaped(sweep.basis()));
  std::string table;
  tag = "th";
  for (const SweepRow& row : sweep_rows(sweep, {})) {
    std::string cells;
    for (const std::string& cell : row) cells += element(tag, "", escaped(cell));
    table += element("tr", "", cells);
    tag = "td";
  }
  return page + chart(sweep) + element("div", "", element("table", "", table)) +
         "<p>The line joins the Pareto front. Each ± is the 95% confidence interval of the "
         "repeats' "
         "mean, without the sensor's own error.</p></body></html>\n";
}

}  // namespace gwatt::views

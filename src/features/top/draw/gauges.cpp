#include "features/top/draw/gauges.hpp"

#include <algorithm>

#include "features/top/draw/charts.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

constexpr std::string_view memory_label = "Memory";

Line power_figure(const Gpu& gpu, FigureDetail detail) {
  Line figure = watts_cell(gpu);
  if (!gpu[GpuField::power].present()) return figure;
  if (detail != FigureDetail::tiny && gpu[GpuField::power_limit].present()) {
    figure.add("/", Tone::faint).add(cell(gpu[GpuField::power_limit], "", Tone::faint));
  }
  return figure.add(detail == FigureDetail::full ? " W" : "W", Tone::faint);
}

// The first of 1, 2, 5, 10… that is no less, so that a chart's scale seldom changes.
double round_up(double number) {
  if (number <= 1) return 1;
  const double decade = std::pow(10, std::floor(std::log10(number)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (number <= factor * decade) return factor * decade;
  }
  return 10 * decade;
}

Gauge util_gauge(const Value& percent, const Trend& trend) {
  return {"Util", cell(percent, "%"), percent, Tone::good, &trend, 100, {}};
}

Gauge memory_gauge(const Value& used, const Value& total, const Trend& trend, FigureDetail detail) {
  Gauge gauge{memory_label,
              memory_figure(used, total, detail),
              percent_of(used, total),
              Tone::accent,
              &trend,
              total.number_or(0),
              {}};
  if (gauge.top <= 0) {
    gauge.top = 1024 * round_up(trend.peak() / 1024);
    gauge.top_words = text::memory(gauge.top);
  }
  return gauge;
}

Gauge power_gauge(Line figure, const Value& watts, const Value& limit, const Trend& trend) {
  Gauge gauge{"Power",
              std::move(figure),
              percent_of(watts, limit),
              Tone::warning,
              &trend,
              limit.number_or(0),
              {}};
  if (gauge.top <= 0) {
    gauge.top = round_up(trend.peak());
    gauge.top_words = text::format_number(gauge.top) + " W";
  }
  return gauge;
}

Line bar_of(const Gauge& gauge, std::size_t width, const Display& display) {
  return bar(gauge.percent, width, gauge.tone, display).pad_to(width);
}

std::string time_span(const Gauge& gauge, const TrendChart& chart, const Scene& scene) {
  const std::size_t readings = std::min(chart.readings(scene.display), gauge.trend->size());
  if (readings < 2 || !scene.history.newest().clock.has_seconds) return "";
  return "last " + text::brief_duration(std::round(scene.history.span_of(readings)));
}

}  // namespace

Gauges gauges_of(const Gpu& gpu, const Trends& trends, FigureDetail detail) {
  using GpuField::gpu_util, GpuField::mem_used, GpuField::mem_total, GpuField::power,
      GpuField::power_limit;
  return {util_gauge(gpu[gpu_util], trends.util),
          memory_gauge(gpu[mem_used], gpu[mem_total], trends.memory, detail),
          power_gauge(power_figure(gpu, detail), gpu[power], gpu[power_limit], trends.power)};
}

Gauges gauges_of(const Gpu& gpu, const Process& process, const WatchedProcess& track,
                 FigureDetail detail) {
  const auto watts = track.power.number();
  const Line figure = watts ? Line(text::three_digits(*watts) + " W") : absent_cell(track.power);
  return {util_gauge(process[ProcessField::gpu_util], track.trends.util),
          memory_gauge(process[ProcessField::mem_used], gpu[GpuField::mem_total],
                       track.trends.memory, detail),
          power_gauge(figure, track.power, gpu[GpuField::power_limit], track.trends.power)};
}

FigureDetail detail_for(std::size_t width) {
  return width >= 90 ? FigureDetail::full : FigureDetail::brief;
}

Line inline_gauge(const Gauge& gauge, std::size_t width, const Display& display) {
  constexpr std::size_t room_for_both = 12;
  const auto history = [&](std::size_t columns) {
    return TrendChart{gauge.trend, gauge.top, gauge.tone, columns}.lines(display).front();
  };
  if (!gauge.percent.present()) return history(width);
  if (width >= room_for_both) {
    const std::size_t bar_width = std::min<std::size_t>(width / 3, 20);
    // The bar is thin, so that it does not look like a part of the history.
    return bar(gauge.percent, bar_width, gauge.tone, display, "━")
        .add(" ")
        .add(history(width - bar_width - 1));
  }
  // Memory seldom changes, so its bar says more than its history.
  return gauge.label == memory_label ? bar_of(gauge, width, display) : history(width);
}

std::vector<Line> gauge_lines(const Gauges& gauges, std::size_t width, std::size_t height,
                              const Scene& scene) {
  constexpr std::size_t gap = 2;
  const Display& display = scene.display;
  const std::size_t each = (std::max(width, 3 * gap) - 2 * gap) / 3;
  const bool has_axis = height >= 5;
  const bool is_roomy = detail_for(width) == FigureDetail::full;
  // Fixed, so that the bars neither jump nor differ between GPUs.
  const std::array<std::size_t, 3> figure_widths{4, is_roomy ? 13U : 7U, is_roomy ? 9U : 8U};
  constexpr std::array<std::string_view, 3> brief_labels{"Util", "Mem", "Pwr"};
  std::vector<Line> lines(height);
  for (std::size_t i = 0; i < gauges.size() && height > 0; ++i) {
    const Gauge& gauge = gauges.at(i);
    const std::size_t start = i * (each + gap);
    Line title(each >= 26 ? gauge.label : brief_labels.at(i), Tone::faint);
    title.add(" ").add_fitted(gauge.figure, std::max(figure_widths.at(i), gauge.figure.width()),
                              Align::right, display);
    if (const std::size_t taken = title.width() + 1; taken + 3 <= each) {
      title.add(" ").add((height == 1 ? inline_gauge : bar_of)(gauge, each - taken, display));
    }
    lines[0].pad_to(start).add_fitted(title, each, Align::left, display);
    if (height == 1) continue;
    const TrendChart chart{gauge.trend, gauge.top, gauge.tone, each, height - (has_axis ? 2 : 1)};
    std::size_t row = 1;
    for (const Line& line : chart.lines(display)) lines[row++].pad_to(start).add(line);
    if (!has_axis) continue;
    // The first chart is in percent and needs no scale, so its axis gives the time for all three.
    const bool needs_scale = !gauge.top_words.empty() && gauge.trend->peak() > 0;
    const std::string scale = needs_scale ? "0 to " + gauge.top_words : "";
    lines[row].pad_to(start).add(
        rule(i == 0 ? time_span(gauge, chart, scene) : scale, each, display));
  }
  return lines;
}

}  // namespace gwatt::app

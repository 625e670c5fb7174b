#include "views/screen/meters.hpp"

#include <algorithm>

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "views/cells.hpp"
#include "views/screen/charts.hpp"

namespace gwatt::views::screen {
namespace {

constexpr std::string_view memory_label = "Memory";

Line power_figure(const Gpu& gpu, Detail detail) {
  Line figure = watts_cell(gpu);
  if (!gpu[GpuField::power].present()) return figure;
  if (detail != Detail::tiny && gpu[GpuField::power_limit].present()) {
    figure.add("/", Tone::faint).add(cell(gpu[GpuField::power_limit], "", Tone::faint));
  }
  return figure.add(detail == Detail::full ? " W" : "W", Tone::faint);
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

Meter util_meter(const Value& percent, const analysis::Trend& trend) {
  return {"Util", cell(percent, "%"), percent, Tone::good, &trend, 100, {}};
}

Meter memory_meter(const Value& used, const Value& total, const analysis::Trend& trend,
                   Detail detail) {
  Meter meter{memory_label,
              memory_figure(used, total, detail),
              percent_of(used, total),
              Tone::accent,
              &trend,
              total.number().value_or(0),
              {}};
  if (meter.top <= 0) {
    meter.top = 1024 * round_up(trend.peak() / 1024);
    meter.top_words = text::memory(meter.top);
  }
  return meter;
}

Meter power_meter(Line figure, const Value& watts, const Value& limit,
                  const analysis::Trend& trend) {
  Meter meter{"Power",
              std::move(figure),
              percent_of(watts, limit),
              Tone::warning,
              &trend,
              limit.number().value_or(0),
              {}};
  if (meter.top <= 0) {
    meter.top = round_up(trend.peak());
    meter.top_words = text::format_number(meter.top) + " W";
  }
  return meter;
}

Line bar_of(const Meter& meter, std::size_t width, const Display& display) {
  return bar(meter.percent, width, meter.tone, display).pad_to(width);
}

std::string time_span(const Meter& meter, const Chart& chart, const Scene& scene) {
  const std::size_t readings = std::min(chart.readings(scene.display), meter.trend->size());
  if (readings < 2 || !scene.activity.newest().has_clock) return "";
  return "last " + text::brief_duration(std::round(scene.activity.span_of(readings)));
}

}  // namespace

Meters meters_of(const Gpu& gpu, const analysis::Trends& trends, Detail detail) {
  using GpuField::gpu_util, GpuField::mem_used, GpuField::mem_total, GpuField::power,
      GpuField::power_limit;
  return {util_meter(gpu[gpu_util], trends.util),
          memory_meter(gpu[mem_used], gpu[mem_total], trends.memory, detail),
          power_meter(power_figure(gpu, detail), gpu[power], gpu[power_limit], trends.power)};
}

Meters meters_of(const Gpu& gpu, const Process& process, const analysis::ProcessTrack& track,
                 Detail detail) {
  const auto watts = track.power.number();
  const Line figure = watts ? Line(text::three_digits(*watts) + " W") : absent_cell(track.power);
  return {util_meter(process[ProcessField::gpu_util], track.trends.util),
          memory_meter(process[ProcessField::mem_used], gpu[GpuField::mem_total],
                       track.trends.memory, detail),
          power_meter(figure, track.power, gpu[GpuField::power_limit], track.trends.power)};
}

Detail detail_for(std::size_t width) { return width >= 90 ? Detail::full : Detail::brief; }

Line strip(const Meter& meter, std::size_t width, const Display& display) {
  constexpr std::size_t room_for_both = 12;
  const auto history = [&](std::size_t columns) {
    return Chart{meter.trend, meter.top, meter.tone, columns}.lines(display).front();
  };
  if (!meter.percent.present()) return history(width);
  if (width >= room_for_both) {
    const std::size_t bar_width = std::min<std::size_t>(width / 3, 20);
    // Thin, so that it does not read as a part of the history.
    return bar(meter.percent, bar_width, meter.tone, display, "━")
        .add(" ")
        .add(history(width - bar_width - 1));
  }
  // Memory seldom moves, so its bar says more than its past.
  return meter.label == memory_label ? bar_of(meter, width, display) : history(width);
}

std::vector<Line> meter_lines(const Meters& meters, std::size_t width, std::size_t height,
                              const Scene& scene) {
  constexpr std::size_t gap = 2;
  const Display& display = scene.display;
  const std::size_t each = (std::max(width, 3 * gap) - 2 * gap) / 3;
  const bool has_axis = height >= 5;
  const bool is_roomy = detail_for(width) == Detail::full;
  // Fixed, so that the bars neither jump nor differ between GPUs.
  const std::array<std::size_t, 3> figure_widths{4, is_roomy ? 13U : 7U, is_roomy ? 9U : 8U};
  constexpr std::array<std::string_view, 3> brief_labels{"Util", "Mem", "Pwr"};
  std::vector<Line> lines(height);
  for (std::size_t i = 0; i < meters.size() && height > 0; ++i) {
    const Meter& meter = meters.at(i);
    const std::size_t start = i * (each + gap);
    Line title(each >= 26 ? meter.label : brief_labels.at(i), Tone::faint);
    title.add(" ").add_fitted(meter.figure, std::max(figure_widths.at(i), meter.figure.width()),
                              Align::right, display);
    if (const std::size_t taken = title.width() + 1; taken + 3 <= each) {
      title.add(" ").add((height == 1 ? strip : bar_of)(meter, each - taken, display));
    }
    lines[0].pad_to(start).add_fitted(title, each, Align::left, display);
    if (height == 1) continue;
    const Chart chart{meter.trend, meter.top, meter.tone, each, height - (has_axis ? 2 : 1)};
    std::size_t row = 1;
    for (const Line& line : chart.lines(display)) lines[row++].pad_to(start).add(line);
    if (!has_axis) continue;
    // The first is in percent, so its axis is free to tell the time for all.
    const bool needs_scale = !meter.top_words.empty() && meter.trend->peak() > 0;
    const std::string scale = needs_scale ? "0 to " + meter.top_words : "";
    lines[row].pad_to(start).add(
        rule(i == 0 ? time_span(meter, chart, scene) : scale, each, display));
  }
  return lines;
}

}  // namespace gwatt::views::screen

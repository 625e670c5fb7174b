#include "features/report/views/summary_views.hpp"

#include "features/report/views/activity_views.hpp"
#include "features/report/views/cost_sentence.hpp"
#include "features/report/views/governor_views.hpp"
#include "features/report/views/summary_caveats.hpp"
#include "features/report/views/summary_tables.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t heading_width = 8;
constexpr std::size_t max_lines = 12;

void add_wrapped(const std::string& sentence, std::size_t indent, Tone tone, const Display& display,
                 std::vector<Line>& lines) {
  append_all(lines, wrapped_lines(sentence, tone, display, max_lines, indent));
}

Line labelled(std::string_view label) {
  return {std::string(label) + std::string(heading_width - label.size(), ' '), Tone::strong};
}

Line title(const Summary& summary, const Display& display) {
  Line line("gwatt", Tone::accent);
  if (summary.measurement.simulated) line.add(" (simulated)", Tone::warning);
  if (summary.command.present()) {
    return line.add(": ").add(summary.command.text_or("")).clipped(display.columns, display);
  }
  if (summary.is_partial) line.add(" (incomplete)", Tone::alarm);
  const Value subject = summary.chosen_job ? summary.chosen_job->name : summary.subject;
  if (subject.present()) line.add(": ").add(subject.text_or(""));
  if (const auto start = summary.start.number()) {
    line.add((subject.present() ? ", from " : ": ") + local_time(*start));
  }
  if (summary.hostname.present()) line.add(" on ").add(summary.hostname.text_or(""));
  return line.clipped(display.columns, display);
}

Line time_line(const Summary& summary) {
  const auto seconds = summary.measurement.duration.number();
  Line line = labelled("Time").add(seconds ? text::duration(*seconds) : "not known");
  if (summary.runs.size() > 1) line.add(" for " + std::to_string(summary.runs.size()) + " runs");
  const auto status = summary.exit_status.number();
  if (summary.signal.present()) {
    line.add(", ").add("killed by " + summary.signal.text_or(""), Tone::alarm);
  } else if (status && *status != 0) {
    line.add(", ").add("exit status " + text::format_number(*status), Tone::alarm);
  } else if (summary.exit_status.reason() == Reason::pending) {
    line.add(", ").add("still running at the end", Tone::warning);
  }
  if (const auto cpu = summary.cpu_time.number()) line.add("; CPU time " + text::duration(*cpu));
  if (const auto ram = summary.peak_ram_used.number()) line.add(", peak RAM " + text::memory(*ram));
  return line;
}

Line energy_line(std::string_view label, const Value& energy, const Value& error,
                 const Summary& summary, const Display& display) {
  const auto joules = energy.number();
  const double seconds = summary.measurement.duration.number_or(0);
  if (!joules) {
    const Reason reason = energy.reason().value_or(Reason::error);
    std::string why = in_words(reason);
    if (reason == Reason::unsupported) why = summary.has_clock ? "no sensor" : "no times";
    if (reason == Reason::unsupported && summary.lacks_power_column)
      why = "the log has no power column";
    if (reason == Reason::unsupported && summary.subject.present()) why = "see below";
    if (reason == Reason::stalled || reason == Reason::lost) why = "readings are missing";
    if (reason == Reason::no_process) why = "none of its processes was on a GPU";
    if (reason == Reason::pending) why = "too few samples";
    return labelled(label).add("not known (" + why + ")", Tone::warning);
  }
  return labelled(label)
      .add(energy_cell(energy, error, display))
      .add(" (" + text::with_si_prefix(*joules / 3600, "Wh") + ")" +
           (seconds > 0 ? ", mean " + text::three_digits(*joules / seconds) + " W" : ""));
}

Line job_energy_line(const Summary& summary, const Display& display) {
  const energy::Measurement& whole = summary.measurement;
  if (whole.gpus.empty()) return labelled("Energy").add("not known (no GPU)", Tone::warning);
  Line line = whole.used.energy.present() && !whole.job.energy.present()
                  ? labelled("Energy").add("not known (its share cannot be told)", Tone::warning)
                  : energy_line("Energy", whole.job.energy, whole.job.error, summary, display);
  if (whole.attribution) line.add(" on " + gpus_in_words(whole.counted_gpus(), summary));
  const std::string label = attribution_label(summary);
  if (!label.empty() && whole.job.energy.present()) line.add(", ").add(label, Tone::warning);
  return line;
}

std::string spread_in_words(const Spread& spread, std::string_view unit) {
  const double mean = spread.mean.number_or(0);
  const double stdev = spread.stdev.number_or(0);
  const bool is_time = unit == "s";
  return (is_time ? text::duration(mean) : text::with_si_prefix(mean, unit)) + " (deviation " +
         (is_time ? text::duration(stdev) : text::with_si_prefix(stdev, unit)) + ")";
}

std::vector<Line> headline(const Summary& summary, const Display& display) {
  const energy::Measurement& whole = summary.measurement;
  std::vector<Line> lines{title(summary, display), time_line(summary)};
  if (summary.has_only_users()) return lines;
  lines.push_back(job_energy_line(summary, display));
  if (const std::string caveat = attribution_caveat(summary); !caveat.empty())
    add_wrapped(caveat, heading_width, Tone::warning, display, lines);
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    if (!whole.has_host_part(part)) continue;
    const energy::SensorEnergy& reading = whole.host.at(part);
    lines.push_back(
        energy_line(host_part_title(part), reading.energy, reading.energy_error, summary, display));
    if (part == board_part) lines.back().add(", with all that is on it", Tone::faint);
  }
  if (summary.power_mode.present())
    lines.push_back(labelled("Mode").add(summary.power_mode.text_or("")));
  if (const auto repeats = summary.repeats()) {
    lines.push_back(labelled("A run").add("mean " + spread_in_words(repeats->duration, "s")));
    if (repeats->energy.mean.present()) {
      lines.back().add(" and " + spread_in_words(repeats->energy, "J"));
    }
  }
  return lines;
}

std::vector<Line> with_caveats(std::vector<Line> table, const std::vector<std::string>& caveats,
                               const Display& display) {
  for (const std::string& caveat : caveats) add_wrapped(caveat, 0, Tone::faint, display, table);
  return table;
}

// Returns a text such as `, from 14:30:05 (5 min 07 s in)`.
std::string onset(const Summary& summary, double offset) {
  if (!summary.has_clock) return "";
  const std::string into = offset < 0.5 ? "the start" : text::duration(offset) + " in";
  const Value clock = summary.activity && summary.start.present() ? clock_text(summary, offset)
                                                                  : time_of_day(summary, offset);
  return ", from " + (clock.present() ? clock.text_or("") + " (" + into + ")" : into);
}

// GPUs with the same finding share its title and its advice.
std::vector<Line> findings(const Summary& summary, const Display& display) {
  std::vector<Line> lines;
  const std::vector<Finding>& all = summary.findings;
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::find_if(first, all.end(), [&](const Finding& other) {
      return other.title != first->title || other.advice != first->advice;
    });
    const auto gpu_of = [](const Finding& finding) { return finding.gpu.value_or(0); };
    const std::string whose_title =
        first->gpu
            ? gpus_in_words(mapped(std::ranges::subrange(first, end), gpu_of), summary) + ": "
            : "";
    const double offset = std::ranges::min_element(first, end, {}, &Finding::offset)->offset;
    lines.push_back(
        Line(whose_title + first->title, Tone::warning).add(onset(summary, offset), Tone::faint));
    const bool all_alike = std::all_of(
        first, end, [&](const Finding& other) { return other.evidence == first->evidence; });
    for (auto one = first; one != (all_alike ? first + 1 : end); ++one) {
      const std::string whose = all_alike ? "" : gpus_in_words({gpu_of(*one)}, summary) + ": ";
      add_wrapped(whose + one->evidence, 2, Tone::plain, display, lines);
    }
    add_wrapped("Try: " + first->advice, 2, Tone::good, display, lines);
    first = end;
  }
  if (lines.empty() && summary.is_judged()) lines.emplace_back("No findings.", Tone::good);
  for (const std::string& note : summary.notes) {
    add_wrapped(note + ".", 0, Tone::faint, display, lines);
  }
  return lines;
}

std::vector<Line> cost_lines(const Summary& summary, const Display& display) {
  if (!summary.rates.any()) return {};
  return wrapped_lines(cost_sentence(summary), Tone::plain, display, 2 * max_lines);
}

std::string paragraphs(std::initializer_list<std::vector<Line>> parts, const Display& display) {
  std::string shown;
  for (const std::vector<Line>& part : parts) {
    if (!shown.empty() && !part.empty()) shown += '\n';
    shown += render_uncut(part, display);
  }
  return shown;
}

}  // namespace

std::string summary_text(const Summary& summary, const Display& display) {
  return paragraphs(
      {headline(summary, display),
       with_caveats(sensor_table(summary, display), gpu_caveats(summary, true), display),
       other_readings_table(summary, display), rail_table(summary, display),
       section_table(summary, display),
       with_caveats(counter_table(summary, display), counter_caveats(summary), display),
       gauge_table(summary, display), share_table(summary, display), user_table(summary, display),
       governor_lines(summary, display), cost_lines(summary, display),
       holder_lines(summary, display), event_lines(summary, display),
       ending_lines(summary, display), findings(summary, display)},
      display);
}

std::string usage_report_text(const UsageReport& report, const Display& display) {
  std::vector<Line> head = headline(report.summary, display);
  if (report.rows.empty()) head.emplace_back("No " + report.by + " held a GPU.");
  return paragraphs({head, usage_report_table(report, display), waste_table(report, display),
                     cost_lines(report.summary, display), findings(report.summary, display)},
                    display);
}

}  // namespace gwatt::app

#include "views/summary_text.hpp"

#include <algorithm>

#include "text/quantities.hpp"
#include "text/strings.hpp"
#include "views/cells.hpp"
#include "views/summary_tables.hpp"

namespace gwatt::views {
namespace {

using namespace analysis;

constexpr std::size_t heading_width = 8;
constexpr std::size_t most_lines = 12;

std::string ranges_of(const std::vector<int>& gpus) {
  return (gpus.size() == 1 ? "GPU " : "GPUs ") + text::number_ranges(gpus, ", ");
}

// Such as `GPUs 0-3, 6`, `node1 GPU 0; node2 GPUs 0-1` or `64 GPUs of 8 hosts`.
std::string gpus_in_words(const std::vector<int>& gpus, const Summary& summary) {
  constexpr std::size_t most_hosts = 2;
  if (!summary.subject.present()) return ranges_of(gpus);
  std::vector<std::pair<std::string, std::vector<int>>> by_host;
  for (const int gpu : gpus) {
    const Place place = summary.gpus.at(gpu).place.value_or(Place());
    if (by_host.empty() || by_host.back().first != place.host) by_host.push_back({place.host, {}});
    by_host.back().second.push_back(place.index);
  }
  if (by_host.size() > most_hosts) {
    return std::to_string(gpus.size()) + " GPUs of " + std::to_string(by_host.size()) + " hosts";
  }
  std::vector<std::string> parts;
  parts.reserve(by_host.size());
  for (const auto& [host, own] : by_host) parts.push_back(host + " " + ranges_of(own));
  return text::join(parts, "; ");
}

void add_wrapped(const std::string& sentence, std::size_t indent, Tone tone, const Display& display,
                 std::vector<Line>& lines) {
  for (const std::string& piece : wrap(sentence, display.columns - indent, most_lines)) {
    lines.push_back(Line(std::string(indent, ' ')).add(piece, tone));
  }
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
  if (summary.subject.present()) line.add(": ").add(summary.subject.text_or(""));
  if (const auto start = summary.start.number()) {
    line.add((summary.subject.present() ? ", from " : ": ") + local_time(*start));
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
  const double seconds = summary.measurement.duration.number().value_or(0);
  if (!joules) {
    const Reason reason = energy.reason().value_or(Reason::error);
    std::string why = in_words(reason);
    if (reason == Reason::unsupported) why = summary.has_clock ? "no sensor" : "no times";
    if (reason == Reason::unsupported && summary.subject.present()) why = "see below";
    if (reason == Reason::stalled || reason == Reason::lost) why = "readings are missing";
    if (reason == Reason::pending) why = "too few samples";
    return labelled(label).add("not known (" + why + ")", Tone::warning);
  }
  return labelled(label)
      .add(energy_cell(energy, error, display))
      .add(" (" + text::with_prefix(*joules / 3600, "Wh") + "), mean " +
           text::three_digits(*joules / seconds) + " W");
}

std::string spread_in_words(const Spread& spread, std::string_view unit) {
  const double mean = spread.mean.number().value_or(0);
  const double stdev = spread.stdev.number().value_or(0);
  const bool is_time = unit == "s";
  return (is_time ? text::duration(mean) : text::with_prefix(mean, unit)) + " (deviation " +
         (is_time ? text::duration(stdev) : text::with_prefix(stdev, unit)) + ")";
}

std::vector<Line> headline(const Summary& summary, const Display& display) {
  const energy::Measurement& whole = summary.measurement;
  std::vector<Line> lines{title(summary, display), time_line(summary)};
  if (summary.has_only_users()) return lines;
  const auto [energy, error] = summary.used(whole);
  lines.push_back(whole.gpus.empty()
                      ? labelled("Energy").add("not known (no GPU)", Tone::warning)
                      : energy_line("Energy", energy, error, summary, display)
                            .add(" on " + gpus_in_words(summary.counted_gpus, summary)));
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    if (!whole.has_host_part(part)) continue;
    const energy::Reading& reading = whole.host.at(part);
    lines.push_back(
        energy_line(host_part_title(part), reading.energy, reading.energy_error, summary, display));
    if (part == board_part) lines.back().add(", with all that is on it", Tone::faint);
  }
  if (summary.power_mode.present())
    lines.push_back(labelled("Mode").add(summary.power_mode.text_or("")));
  if (const auto repeats = summary.repeats()) {
    lines.push_back(labelled("A run").add("mean " + spread_in_words(repeats->duration, "s")));
    if (repeats->used_energy.mean.present()) {
      lines.back().add(" and " + spread_in_words(repeats->used_energy, "J"));
    }
  }
  return lines;
}

std::vector<std::string> remarks_on(const energy::Reading& reading, const GpuSummary& gpu) {
  std::vector<std::string> about{gpu.name.text_or("")};
  const std::string method = reading.energy_method.text_or("");
  if (!method.empty())
    about.emplace_back(method == "counter" ? "by energy counter" : "by power samples");
  std::erase(about, "");
  std::vector<std::string> remarks{text::join(about, ", ")};
  if (const std::string scope = scope_remark(reading.power_scope); !scope.empty()) {
    remarks.push_back(scope);
  }
  const energy::Flags& flags = reading.flags;
  if (flags.too_short)
    remarks.emplace_back(gpu.place ? "too short for a firm figure"
                                   : "too short for its sensor or its samples; measure for longer");
  if (flags.counter_disagrees) remarks.emplace_back("its energy counter and its power disagree");
  if (const auto seen = reading.partial_energy.number()) {
    remarks.push_back("too much is missing for a total; the part that was seen took " +
                      text::with_prefix(*seen, "J"));
  } else if (flags.gap && reading.energy.present()) {
    remarks.emplace_back(gpu.place ? "there is a gap in its readings; see below"
                                   : "there is a gap in its readings, which the error allows for");
  }
  std::erase(remarks, "");
  return remarks;
}

std::vector<Line> sensors(const Summary& summary, const Display& display) {
  std::vector<std::pair<std::string, std::vector<int>>> remarks;
  for (const energy::GpuReading& reading : summary.measurement.gpus) {
    for (const std::string& remark : remarks_on(reading, summary.gpus.at(reading.gpu))) {
      auto same = std::ranges::find(remarks, remark, [](const auto& entry) { return entry.first; });
      if (same == remarks.end()) same = remarks.insert(same, {remark, {}});
      same->second.push_back(reading.gpu);
    }
  }
  std::vector<Line> lines = sensor_table(summary, display);
  for (const auto& [remark, gpus] : remarks) {
    add_wrapped(gpus_in_words(gpus, summary) + ": " + remark, 0, Tone::faint, display, lines);
  }
  const auto is_used = [](const auto& entry) { return entry.second.used.value_or(false); };
  if (summary.command.present() && !summary.gpus.empty() &&
      std::ranges::none_of(summary.gpus, is_used)) {
    add_wrapped("No process of the command was seen on a GPU, so this may be others' energy.", 0,
                Tone::warning, display, lines);
  }
  return lines;
}

// GPUs with the same trouble share its title and its advice.
std::vector<Line> findings(const Summary& summary, const Display& display) {
  std::vector<Line> lines;
  const std::vector<Finding>& all = summary.findings;
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::find_if(first, all.end(), [&](const Finding& other) {
      return other.title != first->title || other.advice != first->advice;
    });
    std::vector<int> gpus;
    std::transform(first, end, std::back_inserter(gpus), std::mem_fn(&Finding::gpu));
    lines.emplace_back(gpus_in_words(gpus, summary) + ": " + first->title, Tone::warning);
    const bool all_alike = std::all_of(
        first, end, [&](const Finding& other) { return other.evidence == first->evidence; });
    for (auto one = first; one != (all_alike ? first + 1 : end); ++one) {
      const std::string whose = all_alike ? "" : gpus_in_words({one->gpu}, summary) + ": ";
      add_wrapped(whose + one->evidence, 2, Tone::plain, display, lines);
    }
    add_wrapped("Try: " + first->advice, 2, Tone::good, display, lines);
    first = end;
  }
  const auto was_judged = [](const auto& entry) {
    return entry.second.may_be_used() && entry.second.mean_gpu_util.present();
  };
  if (lines.empty() && !summary.signal.present() && std::ranges::any_of(summary.gpus, was_judged))
    lines.emplace_back("No findings.", Tone::good);
  for (const std::string& note : summary.notes) {
    add_wrapped(note + ".", 0, Tone::faint, display, lines);
  }
  return lines;
}

std::string paragraphs(std::initializer_list<std::vector<Line>> parts, const Display& display) {
  Display uncut = display;
  uncut.columns = SIZE_MAX;
  std::string shown;
  for (const std::vector<Line>& part : parts) {
    if (!shown.empty() && !part.empty()) shown += '\n';
    shown += render(part, uncut);
  }
  return shown;
}

}  // namespace

std::string summary_text(const Summary& summary, const Display& display) {
  return paragraphs(
      {headline(summary, display), sensors(summary, display), rail_table(summary, display),
       section_table(summary, display), counter_table(summary, display),
       share_table(summary, display), user_table(summary, display), findings(summary, display)},
      display);
}

std::string bill_text(const Bill& bill, const Display& display) {
  std::vector<Line> head = headline(bill.summary, display);
  if (bill.rows.empty()) head.emplace_back("No " + bill.by + " held a GPU.");
  return paragraphs({head, bill_table(bill, display), findings(bill.summary, display)}, display);
}

}  // namespace gwatt::views

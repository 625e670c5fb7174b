#include "features/report/views/activity_views.hpp"

#include "features/report/condense.hpp"
#include "lib/health/xids.hpp"
#include "lib/text/quantities.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_holder_rows = 48, min_rows_per_gpu = 4, max_event_rows = 20;
constexpr std::size_t max_sentence_lines = 6;

constexpr auto machine_event_ids = std::to_array<std::string_view>(
    {"xid", "gpu_lost", "gpu_stalled", "gap", "memory_full", "ram_full", "hang"});
constexpr auto ending_outcomes =
    std::to_array<std::string_view>({"gone", "gpu_silent", "recording_ended", "still_running"});

std::string what_happened(const MachineEvent& event) {
  using enum MachineEvent::Kind;
  const std::string length = event.seconds > 0 ? " for " + text::duration(event.seconds) : "";
  switch (event.kind) {
    case xid: return health::xid_title(event.xid);
    case gpu_lost: return "Lost";
    case gpu_stalled: return "Stalled" + length;
    case gap: return "No readings" + length;
    case memory_full: return "Memory nearly full, last at " + event.detail;
    case ram_full: return "The host's RAM nearly full, last at " + event.detail;
    case hang: break;
  }
  return event.detail;
}

std::string event_in_words(const MachineEvent& event) {
  if (event.count == 1) return what_happened(event);
  return what_happened(event) + " (" + std::to_string(event.count) + " times in all)";
}

std::string times_in_words(const Summary& summary, const Occurrence& occurrence) {
  const std::string begin = clock_text(summary, occurrence.begin);
  std::string end = clock_text(summary, occurrence.end);
  if (begin == end) return end;
  // An end on the same day needs no date.
  const std::size_t space = begin.find(' ');
  if (summary.start.present() && space != std::string::npos &&
      end.starts_with(begin.substr(0, space)))
    end.erase(0, space + 1);
  return begin + " to " + end;
}

void add_event_rows(const Summary& summary, const std::vector<MachineEvent>& events,
                    const Display& display, std::vector<Line>& lines) {
  for (const MachineEvent& event : events) {
    const std::string whose = event.gpu ? "GPU " + std::to_string(*event.gpu) + ": " : "";
    append_all(lines,
               wrapped_lines(times_in_words(summary, event) + "  " + whose + event_in_words(event),
                             Tone::plain, display, max_sentence_lines, 2));
  }
}

std::vector<Line> holder_row(const Summary& summary, const Holding& holding) {
  const auto known = [](const Value& value) { return value.present() ? cell(value) : Line(); };
  const std::string count =
      std::to_string(holding.count) + (holding.pid.present() ? " times" : " processes");
  Line program = holding.count > 1 ? Line(count, Tone::faint) : Line();
  if (holding.count > 1 && holding.program.present()) program.add(": ", Tone::faint);
  return {Line(std::to_string(holding.gpu), Tone::accent),
          Line(clock_text(summary, holding.begin)).add(holding.begins_earlier ? "*" : ""),
          Line(clock_text(summary, holding.end)).add(holding.ends_later ? "*" : ""),
          cell(holding.user),
          known(holding.pid),
          known(holding.job),
          program.add(known(holding.program))};
}

std::string ending_in_words(const Summary& summary, const JobEnding& ending) {
  using enum JobEnding::Outcome;
  const std::string last_seen = "It was last seen at " + clock_text(summary, ending.last_seen);
  if (ending.outcome == still_running) return "It was still there after this part of the file.";
  if (ending.outcome == recording_ended)
    return last_seen + ", where the recording ends. It may have gone on.";
  if (ending.outcome == gpu_silent)
    return last_seen + ". Its GPU then listed no processes, so its own end was not seen.";
  return last_seen + ", and had left its GPUs by " +
         clock_text(summary, ending.gone_at.value_or(0)) + ".";
}

std::string evidence_in_words(const JobEnding& ending) {
  if (ending.outcome == JobEnding::Outcome::still_running) return "";
  const std::string within = " Within " + text::duration(ending.window) + " of that, the file has";
  if (!ending.evidence.empty()) return within + ":";
  return within +
         " no Xid, lost or stalled GPU, full memory, hang or gap. Exit statuses are not recorded, "
         "so see "
         "the job's own output.";
}

void add_times(const Summary& summary, const Occurrence& occurrence, JsonObject& object) {
  object.add("begin", rounded(sum(summary.start, occurrence.begin), 1000));
  object.add("end", rounded(sum(summary.start, occurrence.end), 1000));
  object.add("offset", rounded(occurrence.begin, 1000));
  object.add("duration", rounded(occurrence.end - occurrence.begin, 1000));
  object.add("begin_text", clock_text(summary, occurrence.begin));
  object.add("end_text", clock_text(summary, occurrence.end));
  object.add("count", static_cast<double>(occurrence.count));
}

std::string holding_json(const Summary& summary, const Holding& holding) {
  JsonObject object = json_object({{"gpu", holding.gpu},
                                   {"user", holding.user},
                                   {"pid", holding.pid},
                                   {"program", holding.program},
                                   {"job", holding.job}});
  add_times(summary, holding, object);
  object.add_bool("begins_earlier", holding.begins_earlier);
  object.add_bool("ends_later", holding.ends_later);
  return object.finish();
}

std::string machine_events_json(const Summary& summary, const std::vector<MachineEvent>& events) {
  return json_array(events, [&](const MachineEvent& event) {
    const bool is_xid = event.kind == MachineEvent::Kind::xid;
    JsonObject object = json_object(
        {{"id", std::string(machine_event_ids.at(static_cast<std::size_t>(event.kind)))},
         {"gpu", event.gpu ? Value(*event.gpu) : Value()},
         {"xid", is_xid ? Value(static_cast<double>(event.xid)) : Value()},
         {"text", event_in_words(event)}});
    add_times(summary, event, object);
    return object.finish();
  });
}

std::string ending_json(const Summary& summary, const JobEnding& ending) {
  const auto unix_time = [&](double offset) { return rounded(sum(summary.start, offset), 1000); };
  const bool goes_on = ending.outcome == JobEnding::Outcome::still_running;
  JsonObject object = json_object(
      {{"outcome", std::string(ending_outcomes.at(static_cast<std::size_t>(ending.outcome)))},
       {"last_seen", goes_on ? Reason::pending : unix_time(ending.last_seen)},
       {"gone_at", ending.gone_at ? unix_time(*ending.gone_at) : Value()},
       {"text", ending_in_words(summary, ending) + evidence_in_words(ending)}});
  object.add_json("evidence", machine_events_json(summary, ending.evidence));
  return object.finish();
}

}  // namespace

std::string clock_text(const Summary& summary, double offset) {
  const auto start = summary.start.number();
  if (!start) return (offset < 0 ? "-" : "+") + text::duration(std::abs(offset));
  const std::string time = local_time(*start + offset);
  const std::size_t date_size = time.rfind(' ') + 1;
  const auto is_that_day = [&](double other) {
    return local_time(other).starts_with(time.substr(0, date_size));
  };
  const double end = *start + summary.measurement.duration.number_or(0);
  return is_that_day(*start) && is_that_day(end) ? time.substr(date_size) : time;
}

std::vector<Line> holder_lines(const Summary& summary, const Display& display) {
  if (!summary.activity || summary.activity->holders.empty()) return {};
  const std::size_t rows_per_gpu =
      std::max(max_holder_rows / summary.activity->holders.size(), min_rows_per_gpu);
  Table table{{{"GPU", Align::right},
               {"Held from"},
               {"To"},
               {"User"},
               {"PID", Align::right},
               {"Job"},
               {"Program"}}};
  std::size_t left_out = 0;
  bool has_merged = false, has_mark = false, has_job = false;
  for (const auto& [gpu, all] : summary.activity->holders) {
    CondensedList<Holding> shown = all;
    condense(shown, rows_per_gpu);
    left_out += shown.left_out;
    for (const Holding& holding : shown.items) {
      table.rows.push_back(holder_row(summary, holding));
      has_merged = has_merged || holding.count > 1;
      has_mark = has_mark || holding.begins_earlier || holding.ends_later;
      has_job = has_job || holding.job.present();
    }
  }
  if (!has_job) {
    table.columns.erase(table.columns.end() - 2);
    for (std::vector<Line>& row : table.rows) row.erase(row.end() - 2);
  }
  // Only the program is cut, since a PID or a job's number that is cut names another.
  constexpr std::size_t max_name_width = 32, min_program_width = 16;
  for (std::vector<Line>& row : table.rows) {
    for (Line& one : row)
      if (&one != &row.back()) one = one.clipped(max_name_width, display);
  }
  const std::vector<Line> whole = table.lines();
  const std::size_t width = std::max(display.columns, whole.front().width() + min_program_width);
  std::vector<Line> lines =
      mapped(whole, [&](const Line& one) { return one.clipped(width, display); });
  const auto remark = [&](const std::string& sentence) {
    append_all(lines, wrapped_lines(sentence, Tone::faint, display, max_sentence_lines));
  };
  if (has_mark) remark("* It may have begun earlier, or ended later.");
  if (left_out > 0) remark("The shortest are left out: " + std::to_string(left_out) + " more.");
  if (has_merged || left_out > 0) {
    remark(std::string(has_merged ? "A row with a count may include pauses. " : "") +
           "--gpu, --since and --until give more detail.");
  }
  return lines;
}

std::vector<Line> event_lines(const Summary& summary, const Display& display) {
  if (!summary.activity || summary.activity->events.items.empty()) return {};
  CondensedList<MachineEvent> shown = summary.activity->events;
  condense(shown, max_event_rows);
  std::vector<Line> lines{Line("Events", Tone::strong)};
  add_event_rows(summary, shown.items, display, lines);
  if (shown.left_out > 0) {
    append_all(lines,
               wrapped_lines("The least serious are left out: " + std::to_string(shown.left_out) +
                                 " more. --gpu, --since and --until give more detail.",
                             Tone::faint, display, max_sentence_lines));
  }
  return lines;
}

std::vector<Line> ending_lines(const Summary& summary, const Display& display) {
  if (!summary.chosen_job) return {};
  const JobEnding& ending = summary.chosen_job->ending;
  std::vector<Line> lines{Line("Its end", ending.evidence.empty() ? Tone::strong : Tone::warning)};
  append_all(lines, wrapped_lines(ending_in_words(summary, ending) + evidence_in_words(ending),
                                  Tone::plain, display, max_sentence_lines, 2));
  add_event_rows(summary, ending.evidence, display, lines);
  return lines;
}

void add_activity(const Summary& summary, JsonObject& object) {
  if (summary.chosen_job) {
    object.add("subject", summary.chosen_job->name);
    object.add_json("ending", ending_json(summary, summary.chosen_job->ending));
  }
  if (!summary.activity) return;
  CondensedList<Holding> holders;
  for (const auto& [gpu, list] : summary.activity->holders) {
    append_all(holders.items, list.items);
    holders.left_out += list.left_out;
  }
  object.add_json("holders", json_array(holders.items, [&](const Holding& holding) {
                    return holding_json(summary, holding);
                  }));
  object.add("holders_left_out", static_cast<double>(holders.left_out));
  object.add_json("events", machine_events_json(summary, summary.activity->events.items));
  object.add("events_left_out", static_cast<double>(summary.activity->events.left_out));
}

}  // namespace gwatt::app

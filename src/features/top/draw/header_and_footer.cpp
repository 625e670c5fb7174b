#include "features/top/draw/panels.hpp"

#include <algorithm>

#include "features/table/gpu_cells.hpp"
#include "features/table/rows.hpp"
#include "features/top/cluster/totals.hpp"
#include "features/top/draw/gpu_blocks.hpp"
#include "features/top/input/keys.hpp"
#include "lib/health/xids.hpp"
#include "lib/os/signal_name.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/unicode.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t date_width = 11;

Line pace(const Playback& playback) {
  if (playback.seek_target) return {"seeking", Tone::warning};
  if (playback.paused) return {" PAUSED ", Tone::selected};
  if (playback.ended)
    return {playback.origin == PlaybackKind::file ? " END " : " INPUT ENDED ", Tone::selected};
  switch (playback.origin) {
    case PlaybackKind::machine:
    case PlaybackKind::cluster:
      return {"every " + text::format_number(playback.interval) + " s", Tone::faint};
    case PlaybackKind::file:
      return {"replay " + text::format_number(playback.speed) + "x", Tone::accent};
    case PlaybackKind::pipe: break;
  }
  return {"following", Tone::accent};
}

struct ScreenTitle {
  std::string name;
  std::optional<double> time;
  std::string_view simulation;
};

ScreenTitle subject_of(const Scene& scene) {
  const auto mark = [](bool is_simulated) { return is_simulated ? " (simulated)" : ""; };
  if (scene.cluster == nullptr) {
    const Snapshot& snapshot = scene.history.snapshot();
    return {snapshot.hostname.text_or(""), snapshot.time.number(), mark(snapshot.simulated)};
  }
  const Cluster& all = *scene.cluster;
  const ClusterHost* const host = all.find(scene.view.host);
  if (host != nullptr && !scene.shows_all_hosts())
    return {host->name, all.time, mark(host->simulated)};
  return {all.server, all.time, simulation_remark(all)};
}

Line title(const Scene& scene) {
  const Snapshot& snapshot = scene.history.snapshot();
  const Display& display = scene.display;
  const Line right = pace(scene.playback);
  const std::size_t room = saturating_minus(display.columns, right.width() + 1);
  Line line("gwatt", Tone::accent);
  const ScreenTitle subject = subject_of(scene);
  line.add(subject.simulation, Tone::warning);
  if (subject.time) {
    const std::string when = local_time(*subject.time);
    line.add("  ").add(
        when.substr(scene.playback.is_live() ? std::min(date_width, when.size()) : 0));
  }
  if (!subject.name.empty()) line.add("  ").add(subject.name, Tone::strong);
  for (const Line& version : version_items(snapshot)) {
    if (line.width() + 2 + version.width() <= room) line.add("  ").add(version);
  }
  return Line().add_fitted(line, room, Align::left, display).add(" ").add(right);
}

// Among so many GPUs, one that does not answer may be scrolled out of sight.
std::vector<std::string> silent_gpus_in_words(const std::vector<Gpu>& gpus) {
  std::vector<std::string> sentences;
  for (const std::string_view state : {"lost", "stalled"}) {
    std::vector<std::string> indices;
    for (const Gpu& gpu : gpus) {
      if (gpu[GpuField::state].text_or("") == state) indices.push_back(std::to_string(gpu.index()));
    }
    if (!indices.empty() && gpus.size() > 16)
      sentences.push_back("GPU " + text::join(indices, ", ") + ": " + std::string(state));
  }
  return sentences;
}

// The gravest first.
std::vector<Line> alerts(const Scene& scene, std::size_t lines_each) {
  const Playback& playback = scene.playback;
  const std::vector<Gpu>& gpus = scene.history.snapshot().gpus;
  std::vector<Line> lines;
  const auto say = [&](const std::string& words, Tone tone) {
    for (const std::string& piece : wrap(words, scene.display.columns, lines_each))
      lines.emplace_back(piece, tone);
  };
  if (!playback.failure.empty()) say(playback.failure, Tone::alarm);
  if (playback.seconds_without_reading) {
    say((playback.is_live() ? "No reading for " : "No input for ") +
            text::brief_duration(*playback.seconds_without_reading) +
            (scene.history.is_empty() && scene.cluster == nullptr ? "" : ": these values are old"),
        Tone::alarm);
  } else if (scene.history.is_empty() && playback.failure.empty() &&
             (scene.cluster == nullptr || !scene.shows_all_hosts())) {
    say("Waiting for the first reading", Tone::faint);
  }
  for (const std::string& words : silent_gpus_in_words(gpus)) say(words, Tone::alarm);
  append_all(lines, health_rows(gpus, scene.display));
  for (const Gpu& gpu : gpus) {
    if (const auto* const xid = recent_xid(scene.history, gpu.index()))
      lines.push_back(xid_line(xid->event));
  }
  for (const Hang& hang : scene.history.hangs())
    say("A job seems to hang. " + hang.in_words(), Tone::alarm);
  for (const std::string& notice : playback.notices) say(notice, Tone::warning);
  return lines;
}

void keep_first(std::vector<Line>& lines, std::size_t most) {
  lines.resize(std::min(lines.size(), most));
}

Line position_line(const Playback& playback, const Display& display) {
  const double at = playback.seek_target.value_or(playback.position);
  Line line(text::brief_duration(std::min(at, playback.length.value_or(at))));
  line.add(" of " + (playback.length ? text::brief_duration(*playback.length) : "?"), Tone::faint);
  line.pad_to(17);
  const Value percent = playback.length ? percent_of(at, *playback.length) : Value();
  return line.add(
      bar(percent, saturating_minus(display.columns, line.width()), Tone::accent, display));
}

struct KeyHint {
  std::string_view keys, action;
  char32_t on_click;
};

std::vector<KeyHint> hints_of_page(const Scene& scene) {
  if (scene.view.page == Page::gpu) return {{"Tab", "Next GPU", U'\t'}};
  if (scene.view.page != Page::overview) return {};
  std::vector<KeyHint> all{{"Enter", "Details", U'\n'}};
  if (scene.shows_all_hosts()) all.push_back({"f", "Free", U'f'});
  if (scene.view.takes_filter()) all.push_back({"/", "Filter", U'/'});
  all.insert(all.end(), {{"< >", "Sort", U'>'}, {"g", "Group", U'g'}});
  return all;
}

// The most needed first.
std::vector<KeyHint> hints(const Scene& scene) {
  const ViewState& view = scene.view;
  const PlaybackKind origin = scene.playback.origin;
  const std::string_view across = scene.display.pick("←→", "<- ->");
  if (view.question)
    return {{"y", "Send", 0}, {"n", "Cancel", U'n'}, {"Tab", "Other signal", U'\t'}};
  if (view.edits_filter) return {{"Enter", "Keep", U'\n'}, {"Esc", "Clear", key::escape}};
  std::vector<KeyHint> all{{"q", "Quit", U'q'}, {"h", "Help", U'h'}};
  if (view.page != Page::overview || !view.host.empty())
    all.insert(all.begin(), {"Esc", "Back", key::escape});
  if (view.page == Page::help) return {all.front()};
  const KeyHint pause{"Space", scene.playback.paused ? "Go on" : "Pause", U' '};
  if (origin == PlaybackKind::file && scene.playback.has_history) all.push_back({"n", "Now", U'n'});
  if (origin == PlaybackKind::file)
    all.insert(all.end(), {pause, {across, "Seek", key::right}, {"+ -", "Speed", U'+'}});
  append_all(all, hints_of_page(scene));
  if (scene.why_no_signals.empty() && view.page != Page::gpu) all.push_back({"k", "Signal", U'k'});
  if (origin != PlaybackKind::file) all.push_back(pause);
  if (origin == PlaybackKind::machine && scene.playback.has_history)
    all.push_back({"[", "Past", U'['});
  if (scene.playback.is_live()) all.push_back({"+ -", "Interval", U'+'});
  if (view.page != Page::overview) return all;
  if (scene.shows_all_hosts()) {
    all.push_back({"c", view.compact ? "Columns" : "Rows", U'c'});
  } else {
    all.push_back({"c", view.compact ? "Charts" : "Compact", U'c'});
  }
  return all;
}

Line filter_field(const Scene& scene) {
  const ViewState& view = scene.view;
  const bool applies = view.page == Page::overview && view.takes_filter();
  if (!view.edits_filter && (view.filter.empty() || !applies)) return {};
  const std::string typed = text::printable(view.filter);
  const std::size_t room = scene.display.columns / 2;
  const std::size_t hidden = text::width(typed) - std::min(text::width(typed), room);
  Line field("Filter: ", Tone::warning);
  field.add(std::string_view(typed).substr(text::prefix_of_width(typed, hidden).size()),
            Tone::strong);
  return field.add(view.edits_filter ? " " : "", Tone::selected).add("  ");
}

}  // namespace

std::vector<Line> header_lines(const Scene& scene) {
  const Snapshot& snapshot = scene.history.snapshot();
  const bool is_overview = scene.view.page == Page::overview;
  const bool has_hosts = scene.cluster != nullptr && !scene.cluster->hosts.empty();
  const bool has_room = is_overview && snapshot.gpus.empty() && !has_hosts;
  std::vector<Line> lines{title(scene)};
  if (is_overview) {
    std::vector<Line> host = host_rows(snapshot.host, scene.display);
    // A Jetson has one GPU, and much to tell of its board.
    keep_first(host, snapshot.gpus.size() <= 2 ? scene.rows * 2 / 5 : 1 + scene.rows / 20);
    append_all(lines, std::move(host));
  }
  if (has_room) lines.emplace_back();
  std::vector<Line> wrong = alerts(scene, has_room ? 8 : 1 + scene.rows / 24);
  keep_first(wrong, has_room ? scene.rows : 1 + scene.rows / 12);
  append_all(lines, std::move(wrong));
  return lines;
}

std::vector<Line> remark_lines(const Scene& scene, std::size_t most) {
  std::vector<Line> lines = remark_rows(scene.history.snapshot().gpus, scene.display);
  keep_first(lines, most);
  return lines;
}

Panel footer_panel(const Scene& scene) {
  const ViewState& view = scene.view;
  const Display& display = scene.display;
  Panel footer;
  if (scene.playback.origin == PlaybackKind::file)
    footer.lines.push_back(position_line(scene.playback, display));
  if (view.question) {
    const SignalPrompt& question = *view.question;
    footer.lines.push_back(Line("Send " + os::signal_name(question.signal) + " to " +
                                    std::to_string(question.pid) + "?",
                                Tone::alarm)
                               .add(" " + question.owner_and_command));
  }
  if (view.message.width() > 0) {
    footer.lines.push_back(view.message);
    return footer;
  }
  Line line = filter_field(scene);
  for (const KeyHint& hint : hints(scene)) {
    const Line shown = Line(hint.keys, Tone::accent).add(" ").add(hint.action);
    if (line.width() + shown.width() > display.columns) break;
    footer.regions.push_back({footer.lines.size(), line.width(), 1, shown.width(), hint.on_click});
    line.add(shown).pad_to(std::min(line.width() + 2, display.columns));
  }
  footer.lines.push_back(std::move(line));
  return footer;
}

Line more_line(std::size_t count, std::string_view things, const Display& display) {
  return {
      std::string(display.pick("↑↓ ", "")) + std::to_string(count) + " more " + std::string(things),
      Tone::faint};
}

Line xid_line(const XidEvent& event) {
  const std::string when = local_time(event.time);
  const std::string what =
      event.xid == health::xid_unavailable ? "An event" : "Xid " + std::to_string(event.xid);
  const health::XidInfo info = health::xid_info(event.xid);
  return Line(what + " on GPU " + std::to_string(event.gpu) + " at " +
                  when.substr(std::min(date_width, when.size())),
              xid_tone(event))
      .add(": ")
      .add(info.name)
      .add(info.is_programs ? ", usually a program's fault" : "");
}

}  // namespace gwatt::app

// What --from reads.

#include <algorithm>

#include "analysis/summarizer.hpp"
#include "formats/log_file.hpp"
#include "formats/recording.hpp"
#include "formats/stat_lines.hpp"
#include "lib/energy/gap_detector.hpp"
#include "lib/model/error.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "targets.hpp"
#include "views/screen/draw.hpp"
#include "views/screen/keys.hpp"
#include "views/summary_json.hpp"
#include "views/summary_page.hpp"
#include "views/summary_text.hpp"
#include "views/table.hpp"

namespace gwatt::fuzz {
namespace {

struct Log {
  std::vector<Snapshot> snapshots;
  std::string refusal;  ///< What ended the reading early.
};

Log read_log(std::string_view content) {
  // A few bytes can make a snapshot, and checking one takes milliseconds.
  constexpr std::size_t most_snapshots = 40;
  const std::string path = scratch_file("log", content);
  Log log;
  try {
    LogFile file(path, [](const std::string&) {});
    while (log.snapshots.size() < most_snapshots) {
      std::optional<Snapshot> snapshot = file.next();
      if (!snapshot) break;
      log.snapshots.push_back(std::move(*snapshot));
    }
  } catch (const Error& error) {
    log.refusal = error.what();
    require(log.refusal.starts_with(path + ": line "), "a refusal names the line", log.refusal);
  }
  return log;
}

// As `gwatt record --from`.
void require_round_trip(Snapshot snapshot) {
  std::ranges::sort(snapshot.gpus, {}, &Gpu::index);
  const std::string written = RecordingLines({}).next(snapshot);
  require_printable(written);
  const Log again = read_log(written);
  require(again.refusal.empty() && again.snapshots.size() == 1, "gwatt reads what it records",
          again.refusal);
  require(snapshot_json(again.snapshots[0]) == snapshot_json(snapshot), "a recording loses nothing",
          written);
}

void require_fit(std::string_view lines, const views::Display& display) {
  require_printable(lines);
  for (const std::string_view line : text::split(lines, '\n')) {
    require(text::width(line) <= display.columns, "a line fits the display", line);
  }
}

// As `gwatt report`.
void summarize(const std::vector<Snapshot>& snapshots, const views::Display& display) {
  analysis::Summarizer summarizer;
  for (const Snapshot& snapshot : snapshots) summarizer.add(snapshot);
  const std::optional<analysis::Summary> summary = summarizer.finish();
  if (!summary) return;
  require_json(views::summary_json(*summary));
  require_printable(views::summary_text(*summary, display));

  constexpr std::string_view data_start = R"({"summary": )";
  const std::string page = views::summary_page(*summary);
  const std::string_view rest = std::string_view(page).substr(page.find(data_start));
  require_json(rest.substr(0, rest.find('<')));
}

// As `gwatt top --from`, with a look at the pages of the first GPU and the last process.
void replay(const std::vector<Snapshot>& snapshots, const views::Display& display) {
  using namespace views::screen;
  analysis::Activity activity;
  energy::GapDetector spacing;
  double last_time = 0;
  analysis::Retimer retimer(std::nullopt, [&](Snapshot snapshot, double time) {
    const bool follows_gap = spacing.add(activity.is_empty() ? 0 : time - last_time);
    last_time = time;
    activity.add({std::move(snapshot), time, follows_gap});
  });
  for (const Snapshot& snapshot : snapshots) retimer.add(snapshot);
  retimer.finish();

  Playback playback;
  playback.origin = Origin::file;
  View view;
  const Scene scene{activity, playback, view, display, 40};
  const Frame overview = draw(scene);
  std::vector<Frame> frames{overview};
  for (const char32_t move : {key::home, key::end}) {
    view = {};
    react({move}, overview, scene, view);
    react({'\n'}, overview, scene, view);
    frames.push_back(draw(scene));
  }
  for (const Frame& frame : frames) {
    require(frame.lines.size() == scene.rows, "a frame fills the screen");
    for (const views::Line& line : frame.lines) {
      require(line.width() <= display.columns, "a frame fits the screen", line.render(display));
      require_printable(line.render(display));
    }
  }
}

}  // namespace

// What passes the round trip is a recording too, so the views are left to that target.
bool other_log(std::string_view input) {
  const Log log = read_log(input);
  if (!log.snapshots.empty()) require_round_trip(log.snapshots.back());
  return log.refusal.empty();
}

bool recording(std::string_view input) {
  const Log log = read_log(input);
  if (!log.refusal.empty() || log.snapshots.empty()) return log.refusal.empty();
  const views::Display display{40 + input.size() % 140};
  const Snapshot& last = log.snapshots.back();
  static const StatLines stat("all");
  require_round_trip(last);
  require_printable(stat.csv(last, false));
  require_fit(views::render_table(last, display), display);
  summarize(log.snapshots, display);
  replay(log.snapshots, display);
  return true;
}

}  // namespace gwatt::fuzz

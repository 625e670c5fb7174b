// What --from reads.

#include <algorithm>

#include "lib/energy/gap_detector.hpp"
#include "lib/health/assessor.hpp"
#include "lib/model/error.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "targets.hpp"

#include "features/health/health_views.hpp"
#include "features/health/saved_kernel_log.hpp"
#include "features/report/summarizer.hpp"
#include "features/report/views/summary_views.hpp"
#include "features/top/cluster/tables.hpp"
#include "features/top/draw/draw.hpp"
#include "features/top/input/keys.hpp"
#include "pipeline/formats/history/segments.hpp"
#include "pipeline/formats/log_file.hpp"
#include "pipeline/formats/recording/line_start.hpp"
#include "pipeline/formats/recording/recording.hpp"
#include "pipeline/formats/recording/slim_snapshot.hpp"
#include "pipeline/formats/stat/stat_lines.hpp"
#include "pipeline/normalizer.hpp"

namespace gwatt::fuzz {
namespace {

struct Log {
  std::vector<Tick> ticks;
  std::string refusal;  ///< What ended the reading early.
};

Log read_log(std::string_view content, const LogOptions& options = {}) {
  // A few bytes can make a snapshot, and checking one takes milliseconds.
  constexpr std::size_t most_snapshots = 40;
  const std::string path = scratch_file("log", content);
  Log log;
  try {
    logs::LogFile file(path, options, [](const std::string&) {});
    while (log.ticks.size() < most_snapshots) {
      std::optional<Tick> tick = file.next();
      if (!tick) break;
      log.ticks.push_back(std::move(*tick));
    }
  } catch (const Error& error) {
    log.refusal = error.what();
    require(log.refusal.starts_with(path + ": line "), "a refusal names the line", log.refusal);
  }
  return log;
}

// As `gwatt record --from`.
void require_round_trip(Tick tick) {
  Snapshot& snapshot = tick.snapshot;
  std::ranges::sort(snapshot.gpus, {}, &Gpu::index);
  const std::string written = RecordingEncoder({}).next(tick);
  require_printable(written);
  const Log again = read_log(written);
  require(again.refusal.empty() && again.ticks.size() == 1, "gwatt reads what it records",
          again.refusal);
  require(snapshot_json(again.ticks[0].snapshot) == snapshot_json(snapshot),
          "a recording loses nothing", written);
  const std::string slim = slim_snapshot_line(snapshot);
  const Log slim_again = read_log(slim);
  require(slim_again.ticks.size() == 1 &&
              snapshot_json(slim_again.ticks[0].snapshot) == snapshot_json(snapshot),
          "a slim line loses nothing", slim);
  require(read_line_start(slim).time == snapshot.time.number(), "a line's start has its time",
          slim);
}

void require_fit(std::string_view lines, const Display& display) {
  require_printable(lines);
  for (const std::string_view line : text::split(lines, '\n')) {
    require(text::width(line) <= display.columns, "a line fits the display", line);
  }
}

void normalize_into(Sink& sink, const std::vector<Tick>& ticks) {
  Normalizer normalizer({}, sink);
  for (const Tick& tick : ticks) normalizer.add(tick);
  normalizer.finish();
}

// As `gwatt report`.
void summarize(const std::vector<Tick>& ticks, const Display& display) {
  Summarizer summarizer;
  normalize_into(summarizer, ticks);
  const std::optional<Summary> summary = summarizer.finish();
  if (!summary) return;
  require_json(summary_json(*summary));
  require_printable(summary_text(*summary, display));

  constexpr std::string_view data_start = R"({"summary": )";
  const std::string page = summary_page(*summary);
  const std::string_view rest = std::string_view(page).substr(page.find(data_start));
  require_json(rest.substr(0, rest.find('<')));
}

// As `gwatt top --from`, with a look at the pages of the first GPU and the last process.
void replay(const std::vector<Tick>& ticks, const Display& display) {
  MachineHistory history;
  normalize_into(history, ticks);

  Playback playback;
  playback.origin = PlaybackKind::file;
  ViewState view;
  const Scene scene{history, playback, view, display, 40};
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
    for (const Line& line : frame.lines) {
      require(line.width() <= display.columns, "a frame fits the screen", line.render(display));
      require_printable(line.render(display));
    }
  }
}

}  // namespace

// What passes the round trip is a recording too, so the views are left to that target.
bool other_log(std::string_view input) {
  const Log log = read_log(input);
  if (!log.ticks.empty()) require_round_trip(log.ticks.back());
  return log.refusal.empty();
}

bool named_csv(std::string_view input) {
  const Log log = read_log(input, {"timestamp,gpu_util,memory.used,power.draw"});
  if (!log.ticks.empty()) require_round_trip(log.ticks.back());
  return log.refusal.empty();
}

// As `gwatt health --kernel-log`.
bool kernel_log(std::string_view input) {
  health::Assessor assessor({});
  try {
    for (const auto& message : read_saved_kernel_log(scratch_file("log", input), false))
      assessor.add(message);
  } catch (const Error&) {
    return false;
  }
  MachineHealth machine;
  machine.snapshot.time = os::unix_time();
  machine.snapshot.gpus.emplace_back()[GpuField::pci_address] = std::string("0000:1a:00.0");
  assessor.assess(machine.snapshot);
  machine.reasons = machine.snapshot.other_errors.items;
  require_json(health_json(machine));
  require_printable(health_text(machine, {80}));
  return true;
}

bool recording(std::string_view input) {
  const Log log = read_log(input);
  if (!log.refusal.empty() || log.ticks.empty()) return log.refusal.empty();
  const Display display{40 + input.size() % 140};
  const Snapshot& last = log.ticks.back().snapshot;
  static const StatLines fields("all,rails,sensors,cores,engines");
  const StatLines stat = fields.expanded(last.host);
  require_printable(stat.csv_header(false));
  require_round_trip(log.ticks.back());
  require_printable(stat.csv(last, false));
  require_fit(render_table(last, display), display);
  summarize(log.ticks, display);
  replay(log.ticks, display);
  return true;
}

// As the reader of a history. Few changes pass the checksums, so the rest takes the input itself.
bool segment(std::string_view input) {
  if (const auto named = Segment::named(input))
    require(named->name() == input, "a name comes back");
  for (const std::string_view line : text::split(input, '\n')) read_line_start(line);
  const SegmentText text = unpack_segment(std::string(input));
  return text.end == SegmentText::End::whole && recording(text.lines);
}

}  // namespace gwatt::fuzz

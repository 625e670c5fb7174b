#include "features/top/draw/draw.hpp"

#include <algorithm>
#include <span>

#include "features/top/draw/panels.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t min_process_rows = 4;

bool lists_processes(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.gpus, [](const Gpu& gpu) {
    return gpu.processes.missing != Reason::unsupported || !gpu.processes.items.empty();
  });
}

// The room follows the highest recent count of processes, so the GPUs stay in place as processes
// come and go. Processes may take room from the charts, but each GPU keeps a row.
std::size_t room_for_processes(const Scene& scene, std::size_t room) {
  const std::size_t gpus = scene.history.snapshot().gpus.size();
  const std::size_t least = std::min(std::max(room / 3, min_process_rows), room * 9 / 20);
  const std::size_t most =
      std::min(room * 3 / 5, saturating_minus(room, std::max<std::size_t>(gpus + 1, 6)));
  const auto wanted =
      std::max(static_cast<std::size_t>(scene.history.max_process_count()), gpus) + 1;
  return std::max(least, std::min(wanted, most));
}

void add_overview(const Scene& scene, std::size_t room, Frame& frame) {
  const Snapshot& snapshot = scene.history.snapshot();
  if (snapshot.gpus.empty()) return;
  const bool has_list = lists_processes(snapshot);
  const std::size_t kept = has_list ? room_for_processes(scene, room) : 0;
  const std::vector<Line> remarks =
      remark_lines(scene, room / (snapshot.gpus.size() <= 2 ? 4 : 10));
  const std::size_t end = frame.lines.size() + room;
  add_gpu_panel(scene, saturating_minus(room, kept + remarks.size()), frame);
  frame.add_below({remarks, {}});
  if (!has_list) return;
  if (saturating_minus(end, frame.lines.size()) > std::max(kept, 2 * min_process_rows)) {
    frame.lines.emplace_back();
  }
  add_process_panel(scene, saturating_minus(end, frame.lines.size()), frame);
}

void add_page(const Scene& scene, std::size_t room, Frame& frame) {
  Panel page{page_lines(scene), {}};
  const std::size_t length = page.lines.size();
  frame.page_rows = std::max<std::size_t>(saturating_minus(room, 2), 1);
  frame.scroll.page = std::min(frame.scroll.page, saturating_minus(length, room));
  page.crop(frame.scroll.page, room);
  if (const std::size_t below = saturating_minus(length, frame.scroll.page + room);
      below > 0 && room > 1) {
    page.lines.back() = more_line(below + 1, "lines", scene.display);
  }
  frame.add_below(std::move(page));
}

// Old values must not look current. The cursor stays.
void fade(std::span<Line> lines) {
  for (Line& line : lines) {
    Line faded;
    for (const Line::Span& span : line.spans())
      faded.add_marks(span.text, text::width(span.text),
                      span.tone == Tone::selected ? span.tone : Tone::faint);
    line = std::move(faded);
  }
}

}  // namespace

Frame draw(const Scene& scene) {
  Frame frame;
  frame.scroll = scene.view.scroll;
  Panel footer = footer_panel(scene);
  const std::size_t above_footer = saturating_minus(scene.rows, footer.lines.size());
  frame.lines = header_lines(scene);
  const std::size_t room = saturating_minus(above_footer, frame.lines.size());
  if (scene.view.page != Page::overview) {
    add_page(scene, room, frame);
  } else if (scene.cluster != nullptr) {
    (scene.shows_all_hosts() ? add_cluster_overview : add_host_overview)(scene, room, frame);
    if (scene.view.cluster_choices)
      add_overview(scene, saturating_minus(above_footer, frame.lines.size()), frame);
  } else {
    add_overview(scene, room, frame);
  }
  frame.crop(0, above_footer);
  if (scene.cluster != nullptr && scene.playback.seconds_without_reading &&
      scene.view.page != Page::help)
    fade(std::span(frame.lines).subspan(above_footer - room));
  frame.lines.resize(above_footer);
  frame.add_below(std::move(footer));
  frame.crop(saturating_minus(frame.lines.size(), scene.rows), scene.rows);
  for (Line& line : frame.lines) {
    if (line.width() > scene.display.columns)
      line = line.clipped(scene.display.columns, scene.display);
  }
  return frame;
}

}  // namespace gwatt::app

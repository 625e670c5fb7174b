#include "features/top/draw/panels.hpp"

#include <algorithm>

#include "features/top/cluster/tables.hpp"
#include "features/top/cluster/totals.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t gap = 2;

std::size_t divide_rounding_up(std::size_t count, std::size_t each) {
  return (count + each - 1) / each;
}

// The part of a list that is in sight. It goes down, then across.
struct ListWindow {
  std::size_t total, height, columns = 1, first = 0;
  std::optional<std::size_t> selected = {};

  [[nodiscard]] std::size_t size() const { return std::min(total - first, height * columns); }

  /// `items` ends with the list's. Several columns scroll by whole columns.
  void follow(const Selectable& selection, std::size_t& scroll, Frame& frame) {
    const std::span own = std::span(frame.items).last(total);
    if (const auto found = std::ranges::find(own, selection); found != own.end())
      selected = static_cast<std::size_t>(found - own.begin());
    const std::size_t step = columns > 1 ? height : 1;
    const std::size_t steps_shown = height * columns / step;
    first = scroll / step;
    if (selected)
      first =
          std::clamp(first, saturating_minus(*selected / step + 1, steps_shown), *selected / step);
    first = scroll =
        step * std::min(first, saturating_minus(divide_rounding_up(total, step), steps_shown));
    if (selected || frame.page_rows == 1) frame.page_rows = height * columns;
  }

  /// From the headings and the lines in sight.
  [[nodiscard]] Panel arranged(const Panel& table, std::size_t width, std::string_view things,
                               const Frame& frame) const {
    const std::span items = std::span(frame.items).last(total);
    Panel panel;
    for (std::size_t top = 0; top < size(); top += height) {
      Panel column{{table.lines.front()}, table.regions};
      for (std::size_t i = top; i < std::min(top + height, size()); ++i) {
        column.regions.push_back({column.lines.size(), 0, 1, width, items[first + i]});
        Line& line = column.lines.emplace_back(table.lines[i + 1]);
        if (first + i == selected) line.pad_to(width).set_tone(Tone::selected);
      }
      panel.add_beside(column, top / height * (width + gap));
    }
    if (size() < total) {
      panel.lines.emplace_back(std::string(things) + " " + std::to_string(first + 1) + " to " +
                                   std::to_string(first + size()) + " of " + std::to_string(total),
                               Tone::faint);
    }
    return panel;
  }
};

// One line is for the headings, and one tells of what is out of sight.
ListWindow window_for(std::size_t total, std::size_t columns, std::size_t room) {
  const std::size_t needed = divide_rounding_up(total, columns);
  return {total, std::max<std::size_t>(needed < room ? needed : saturating_minus(room, 2), 1),
          columns};
}

void add_hosts(const Scene& scene, const ClusterLists& lists, std::size_t room, Frame& frame) {
  const std::size_t count = lists.hosts.size();
  const std::size_t whole = scene.display.columns + gap;
  const std::size_t max_columns =
      scene.view.compact ? 1 : whole / (min_host_row_width(lists.hosts) + gap);
  const std::size_t columns = std::max<std::size_t>(
      std::min(divide_rounding_up(count, std::max<std::size_t>(room, 2) - 1), max_columns), 1);
  for (const HostRow& row : lists.hosts)
    frame.items.push_back({Selectable::Kind::host, 0, 0, row.host->instance});
  ListWindow window = window_for(count, columns, room);
  window.follow(scene.view.selected, frame.scroll.hosts, frame);
  frame.hosts_per_column = columns > 1 ? window.height : 0;
  Display display = scene.display;
  display.columns = whole / columns - gap;
  ClusterTable table = host_table(std::span(lists.hosts).subspan(window.first, window.size()),
                                  *scene.cluster, display);
  frame.add_below(window.arranged(std::move(table).panel(display, &scene.view), display.columns,
                                  "hosts", frame));
}

void add_jobs(const Scene& scene, const ClusterLists& lists, std::size_t room, Frame& frame) {
  const bool by_user = scene.view.grouping == Grouping::user;
  frame.columns.assign(sort_columns.begin(), sort_columns.end());
  if (lists.jobs.empty()) return;
  if (room > std::min<std::size_t>(lists.jobs.size() + 1, 8)) {
    frame.lines.emplace_back();
    --room;
  }
  for (const JobRow& row : lists.jobs)
    frame.items.push_back({Selectable::Kind::job, 0, 0, row.key});
  ListWindow window = window_for(lists.jobs.size(), 1, room);
  window.follow(scene.view.selected, frame.scroll.rows, frame);
  ClusterTable table =
      job_table(std::span(lists.jobs).subspan(window.first, window.size()), by_user, scene.display);
  frame.add_below(window.arranged(std::move(table).panel(scene.display, &scene.view),
                                  scene.display.columns, by_user ? "users" : "jobs", frame));
}

// Those of the selection, or else all, with the free ones first.
std::vector<HostGpu> places_to_show(const Selectable& selected, const ClusterLists& lists) {
  const auto job = std::ranges::find(lists.jobs, selected.group, &JobRow::key);
  if (selected.kind == Selectable::Kind::job && job != lists.jobs.end()) return job->places;
  std::vector<HostGpu> places;
  for (const bool wants_free : {true, false}) {
    std::ranges::copy_if(lists.places, back_inserter(places), [&](const HostGpu& place) {
      if (selected.kind == Selectable::Kind::host)
        return wants_free && place.host->instance == selected.group;
      return wants_free == (place.gpu != nullptr && place.gpu->status <= Availability::free_mig);
    });
  }
  return places;
}

void add_gpus(const Scene& scene, const ClusterLists& lists, std::size_t room, Frame& frame) {
  constexpr std::size_t min_room = 5;
  const std::vector<HostGpu> places = places_to_show(scene.view.selected, lists);
  if (room < std::min(min_room, places.size() + 2) || places.empty()) return;
  const std::size_t shown = window_for(places.size(), 1, room - 1).size();
  frame.lines.emplace_back();
  frame.add_below(gpu_table(std::span(places).first(shown), scene.display).panel(scene.display));
  if (shown < places.size())
    frame.lines.emplace_back("and " + text::counted(places.size() - shown, "more GPU"),
                             Tone::faint);
}

// Which of a host's GPUs are free, and why not those that have no job.
std::vector<Line> verdict_lines(const ClusterHost& host, const Display& display) {
  std::vector<Line> lines(1);
  std::vector<std::string> free;
  for (const ClusterGpu& gpu : host.gpus) {
    const std::string index = std::to_string(gpu.index());
    lines[0].add(mark_of(gpu.status, display));
    if (gpu.status == Availability::free) free.push_back(index);
    for (const std::size_t position : gpu.free_instances) {
      const double instance = gpu.mig.items[position][MigField::mig].number_or(0);
      free.push_back(index + " MIG " + text::format_number(instance));
    }
    if (!gpu.obstacle.empty() && gpu.status != Availability::faulty)
      lines.emplace_back("GPU " + index + " is not free: " + gpu.obstacle, Tone::faint);
  }
  if (!host.gpus.empty()) {
    lines[0].add(free.empty() ? Line("  none free  ", Tone::faint)
                              : Line("  free: GPU " + text::join(free, ", ") + "  ", Tone::good));
  }
  lines[0].add(troubles_of(host), Tone::alarm);
  return lines;
}

}  // namespace

void add_cluster_overview(const Scene& scene, std::size_t room, Frame& frame) {
  const ClusterLists lists = lists_of(*scene.cluster, scene.view);
  const std::size_t end = frame.lines.size() + room;
  if (scene.cluster->hosts.empty()) return;
  frame.add_below({totals_lines(*scene.cluster, 1 + scene.rows / 20, scene.display), {}});
  if (room > 24) frame.lines.emplace_back();
  if (lists.hosts.empty()) {
    frame.lines.emplace_back("No host matches the filter. Esc clears it", Tone::faint);
    return;
  }
  const std::size_t for_jobs =
      lists.jobs.empty() ? 0 : std::min(lists.jobs.size() + 2, room * 2 / 5);
  const std::size_t for_hosts = saturating_minus(end, frame.lines.size() + for_jobs);
  // These hosts would be out of sight, or have no room for a note.
  if (const Line troubles = troubles_line(*scene.cluster);
      troubles.width() > 0 && lists.hosts.size() >= for_hosts) {
    frame.lines.push_back(troubles);
  }
  add_hosts(scene, lists, saturating_minus(end, frame.lines.size() + for_jobs), frame);
  add_jobs(scene, lists, saturating_minus(end, frame.lines.size()), frame);
  add_gpus(scene, lists, saturating_minus(end, frame.lines.size()), frame);
}

void add_host_overview(const Scene& scene, std::size_t room, Frame& frame) {
  const ClusterHost* const host = scene.cluster->find(scene.view.host);
  if (host == nullptr) {
    frame.lines.emplace_back("This host is no longer listed");
    return;
  }
  const std::size_t end = frame.lines.size() + room;
  Panel verdicts{verdict_lines(*host, scene.display), {}};
  verdicts.crop(0, 1 + room / 10);
  frame.add_below(std::move(verdicts));
  if (scene.history.is_empty() || scene.view.cluster_choices) return;
  const ClusterLists lists = lists_of(*scene.cluster, scene.view);
  const std::size_t for_jobs =
      lists.jobs.empty() ? 0 : std::min(lists.jobs.size() + 2, room * 2 / 5);
  if (!scene.history.snapshot().gpus.empty())
    add_gpu_panel(scene, saturating_minus(end, frame.lines.size() + for_jobs), frame);
  add_jobs(scene, lists, saturating_minus(end, frame.lines.size()), frame);
}

std::vector<Line> job_page(const Scene& scene) {
  ViewState whole;
  whole.grouping = scene.view.grouping;
  const ClusterLists lists = lists_of(*scene.cluster, whole);
  const auto job = std::ranges::find(lists.jobs, scene.view.selected.group, &JobRow::key);
  if (job == lists.jobs.end()) return {Line(), Line("This job is no longer listed")};
  Panel page =
      job_table({&*job, 1}, whole.grouping == Grouping::user, scene.display).panel(scene.display);
  page.lines.emplace_back();
  page.add_below(gpu_table(job->places, scene.display).panel(scene.display));
  return std::move(page.lines);
}

}  // namespace gwatt::app

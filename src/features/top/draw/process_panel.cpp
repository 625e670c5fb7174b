#include "features/top/draw/panels.hpp"

#include <algorithm>

#include "features/table/rows.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "render/cells.hpp"
#include "render/column_layout.hpp"

namespace gwatt::app {
namespace {

using enum ListColumn;

constexpr std::size_t max_user_width = 14, max_job_width = 28, max_unit_width = 12, idle_width = 7;

Line command_cell(const ProcessRow& row, std::size_t skipped, std::size_t width) {
  if (row.process == nullptr) return {"(unattributed)", Tone::faint};
  const Value& line = (*row.process)[ProcessField::command];
  if (line.text() == nullptr) return {why_no_command(line), Tone::faint};
  std::string_view words = *line.text();
  // The program's directory gives way to its arguments, until one scrolls.
  if (skipped == 0 && words.size() > width && words.starts_with('/')) {
    words.remove_prefix(words.rfind('/', words.find(' ')) + 1);
  }
  constexpr std::size_t max_bytes_per_column = 8;
  const std::string shown =
      text::printable(text::utf8_prefix(words, (skipped + width + 1) * max_bytes_per_column));
  const std::optional<Reason> unlisted = row.gpu->processes.missing;
  const bool is_old = unlisted && (*row.process)[ProcessField::mem_used].reason() == unlisted;
  return Line(is_old ? "(last seen) " : "", Tone::warning)
      .add(std::string_view(shown).substr(text::prefix_of_width(shown, skipped).size()));
}

Line members_cell(const ProcessGroup& group) {
  const auto indices = mapped(group.gpus, [](int index) { return std::to_string(index); });
  const std::size_t count = group.pids.size();
  const std::string members = std::to_string(count) + (count == 1 ? " process " : " processes ");
  return {(count > 0 ? members : "") + "on GPU " + text::join(indices, ","), Tone::faint};
}

class ProcessTable {
 public:
  ProcessTable(const std::vector<ProcessRow>& rows, const Scene& scene)
      : scene_(scene), layout_(column_count, scene.display.columns) {
    measure(rows);
    const auto ask = [&](std::initializer_list<ListColumn> wanted) {
      for (const ListColumn column : wanted) layout_.reserve(column, width_of(column));
    };
    ask({gpu, pid, user, memory});
    layout_.reserve(command, 12);
    ask({scene.view.sort, util, rate, idle, energy, cost, job});
    layout_.grow(command, 22);
    ask({cpu, ram, age});
    // The Idle column keeps its place where there is room, so that nothing moves when a process
    // falls idle.
    if (width_of(util) > 0 && layout_.left() > 20 && layout_.reserve(idle, idle_width))
      need(idle, idle_width);
    layout_.widen_gaps(24);
    layout_.grow(command, scene.display.columns);
  }

  [[nodiscard]] std::vector<ListColumn> columns() const {
    std::vector<ListColumn> offered;
    for (std::size_t i = 0; i < column_count; ++i) {
      if (widths_.at(i) > 0) offered.push_back(static_cast<ListColumn>(i));
    }
    return offered;
  }

  [[nodiscard]] std::size_t farthest_scroll() const {
    return saturating_minus(max_command_bytes_, layout_[command] / 2);
  }

  [[nodiscard]] Panel headings() const {
    const ViewState& view = scene_.view;
    const Display& display = scene_.display;
    Panel panel{{Line()}, {}};
    for (const ListColumn column : columns()) {
      if (!layout_.has(column)) continue;
      const ColumnInfo& info = info_of(column);
      Line heading(info.heading, Tone::strong);
      if (column == view.sort) {
        const bool descends = info.largest_first != view.reversed;
        heading.add(descends ? display.pick("▼", "v") : display.pick("▲", "^"))
            .set_tone(Tone::accent);
      }
      layout_.put(panel.lines[0], column, heading, info.align, display);
      panel.regions.push_back({0, layout_.start_of(column), 1, layout_[column], column});
    }
    return panel;
  }

  [[nodiscard]] Line line(const ProcessRow& row, std::size_t skipped) const {
    Line line;
    if (row.group) {
      const Display& display = scene_.display;
      const bool is_folded = scene_.view.folded.contains(row.group->name);
      const Line name =
          Line(is_folded ? "+ " : "- ", Tone::faint).add(row.group->name, Tone::strong);
      line.add_fitted(name, std::max<std::size_t>(layout_.start_of(memory), 1) - 1, Align::left,
                      display);
    }
    for (auto i = static_cast<std::size_t>(row.group ? memory : gpu); i < column_count; ++i) {
      const auto column = static_cast<ListColumn>(i);
      if (!layout_.has(column)) continue;
      Line content = column != command ? cell_in(row, column)
                     : row.group       ? members_cell(*row.group)
                                       : command_cell(row, skipped, layout_[command]);
      if (row.group && column != command && column != idle) content.set_tone(Tone::strong);
      layout_.put(line, column, content, info_of(column).align, scene_.display);
    }
    return line;
  }

 private:
  [[nodiscard]] std::size_t width_of(ListColumn column) const {
    return widths_.at(static_cast<std::size_t>(column));
  }

  void need(ListColumn column, std::size_t width) {
    std::size_t& own = widths_.at(static_cast<std::size_t>(column));
    const std::size_t arrow = column == scene_.view.sort ? 1 : 0;
    own = std::max({own, width, info_of(column).heading.size() + arrow});
  }

  // Numbers get a fixed width, so that nothing jumps. A column that no process has takes none.
  void measure(const std::vector<ProcessRow>& rows) {
    constexpr auto numbers = std::to_array<std::pair<ListColumn, std::size_t>>(
        {{util, 4}, {cpu, 5}, {ram, 9}, {age, 6}, {idle, idle_width}, {energy, 8}, {cost, 7}});
    for (const auto& [column, width] :
         {std::pair{gpu, 3U}, {pid, 7U}, {user, 4U}, {memory, 9U}, {command, 7U}}) {
      need(column, width);
    }
    for (const ProcessRow& row : rows) {
      for (const auto& [column, width] : numbers) {
        if (width_of(column) == 0 &&
            number_in(row, column, scene_.history).reason() != Reason::unsupported) {
          need(column, width);
        }
      }
      if (row.group) measure_totals(row);
      if (row.process == nullptr) continue;
      const Process& process = *row.process;
      if (const std::string* const name = process[ProcessField::user].text())
        need(user, std::min(text::width(*name), max_user_width));
      if (const std::string* const words = process[ProcessField::command].text())
        max_command_bytes_ = std::max(max_command_bytes_, words->size());
      if (process[ProcessField::gpu_instance].present()) need(gpu, 4);
      if (!job_of(process).empty() && width_of(job) < job_width())
        need(job, cell_in(row, job).width());
      if (row.program != nullptr && row.program->main_counter() != nullptr) {
        need(rate, rate_cell(12345.0, row.program->main_counter()->first, scene_.display).width());
      }
    }
  }

  void measure_totals(const ProcessRow& row) {
    for (const ListColumn column : {memory, util, cpu, ram}) {
      if (width_of(column) > 0) need(column, cell_in(row, column).width());
    }
  }

  [[nodiscard]] std::size_t job_width() const {
    return std::clamp<std::size_t>(scene_.display.columns / 6, 12, max_job_width);
  }

  [[nodiscard]] Line cell_in(const ProcessRow& row, ListColumn column) const {
    const Value value = number_in(row, column, scene_.history);
    const Process* const process = row.process;
    const auto* const counter = row.program != nullptr ? row.program->main_counter() : nullptr;
    if (process == nullptr && value.reason() == Reason::unsupported) return {};
    switch (column) {
      case gpu: return gpu_index_cell(*row.gpu, process != nullptr ? *process : Process());
      case user: return process != nullptr ? cell((*process)[ProcessField::user]) : Line();
      case job:
        return process != nullptr ? job_cell(*process, job_width(), scene_.display) : Line();
      case memory:
      case ram: return amount_cell(value, text::memory);
      case util: return cell(value, "%", value.number() > 0.0 ? Tone::good : Tone::plain);
      case cpu: return cell(value, "%");
      case age: return amount_cell(value, text::brief_duration);
      case idle: return idle_cell(row, scene_);
      case energy: return energy_cell(row, scene_);
      case rate:
        return counter != nullptr ? rate_cell(value, counter->first, scene_.display) : Line();
      case cost: return counter != nullptr ? joules_cell(value) : Line();
      default: return cell(value);
    }
  }

  const Scene& scene_;
  std::array<std::size_t, column_count> widths_{};
  std::size_t max_command_bytes_ = 0;
  ColumnLayout layout_;
};

Line why_none(const Scene& scene) {
  const std::vector<Gpu>& gpus = scene.history.snapshot().gpus;
  const auto listed =
      std::ranges::count_if(gpus, [](const Gpu& one) { return !one.processes.missing; });
  if (!scene.view.filter.empty())
    return {"No process matches the filter. Esc clears it", Tone::faint};
  if (listed == 0) return {"No GPU lists its processes now", Tone::faint};
  return {listed == std::ssize(gpus) ? "No running processes found"
                                     : "No running processes found on the GPUs that list them",
          Tone::faint};
}

}  // namespace

Line rate_cell(const Value& per_second, std::string_view counter, const Display& display) {
  Line rate = absent_cell(per_second);
  if (const auto number = per_second.number()) {
    std::string digits =
        *number < 999.5 ? text::three_digits(*number) : text::with_si_prefix(*number, "");
    std::erase(digits, ' ');
    rate = Line(digits, Tone::accent);
  }
  while (counter.ends_with('/')) counter.remove_suffix(1);
  counter.remove_prefix(counter.rfind('/') + 1);
  if (counter.ends_with("_total")) counter.remove_suffix(6);
  return rate.add(" ").add(Line(counter).clipped(max_unit_width, display)).add("/s");
}

Line energy_cell(const ProcessRow& row, const Scene& scene) {
  const Value joules = number_in(row, energy, scene.history);
  const bool has_gaps = row.group ? row.group->energy_has_gaps : row.track->energy_has_gaps;
  return Line(has_gaps && joules.present() ? ">" : "").add(joules_cell(joules));
}

Line idle_cell(const ProcessRow& row, const Scene& scene) {
  const auto seconds = number_in(row, idle, scene.history).number();
  if (!seconds) return {};
  const bool is_known = row.group ? row.group->was_seen_busy : row.track->was_seen_busy;
  return {(is_known ? "" : ">") + text::brief_duration(*seconds),
          *seconds >= 60 ? Tone::warning : Tone::plain};
}

void add_process_panel(const Scene& scene, std::size_t room, Frame& frame) {
  const std::vector<ProcessRow> rows = process_list(scene);
  const ProcessTable table(rows, scene);
  frame.columns = table.columns();
  frame.scroll.command = std::min(frame.scroll.command, table.farthest_scroll());
  std::optional<std::size_t> selected;
  const std::size_t gpu_items = frame.items.size();
  for (const ProcessRow& row : rows) {
    if (frame.items.emplace_back(row.item()) == scene.view.selected)
      selected = frame.items.size() - 1 - gpu_items;
  }
  if (room == 0) return;

  const bool overflows = rows.size() + 1 > room && room > 2;
  const std::size_t shown = std::min(rows.size(), room - (overflows ? 2 : 1));
  std::size_t& first = frame.scroll.rows;
  if (selected && shown > 0)
    first = std::clamp(first, *selected + 1 - std::min(*selected + 1, shown), *selected);
  first = std::min(first, rows.size() - shown);
  frame.page_rows = std::max<std::size_t>(shown, 1);

  Panel panel = table.headings();
  for (std::size_t i = first; i < first + shown; ++i) {
    panel.regions.push_back({panel.lines.size(), 0, 1, scene.display.columns, rows[i].item()});
    Line& line = panel.lines.emplace_back(table.line(rows[i], frame.scroll.command));
    if (i == selected) line.pad_to(scene.display.columns).set_tone(Tone::selected);
  }
  if (rows.empty()) panel.lines.push_back(why_none(scene));
  if (overflows) {
    panel.lines.emplace_back("rows " + std::to_string(first + 1) + " to " +
                                 std::to_string(first + shown) + " of " +
                                 std::to_string(rows.size()),
                             Tone::faint);
  }
  frame.add_below(std::move(panel));
}

}  // namespace gwatt::app

#include "views/cluster/sheet.hpp"

#include <algorithm>
#include <map>

#include "views/cluster/lists.hpp"
#include "views/layout/slots.hpp"

namespace gwatt::views::cluster {
namespace {

Line with_arrow(std::string_view heading, const screen::View& view, const Display& display) {
  return Line(heading)
      .add(descends(view) ? display.pick("▼", "v") : display.pick("▲", "^"))
      .set_tone(Tone::accent);
}

std::size_t widest_cell(const Sheet& sheet, std::size_t column) {
  std::size_t width = 0;
  for (const std::vector<Line>& cells : sheet.rows) width = std::max(width, cells[column].width());
  return width;
}

}  // namespace

screen::Panel Sheet::laid_out(const Display& display, const screen::View* view) const {
  std::vector<Line> headings;
  std::vector<std::size_t> widths;
  std::multimap<int, std::size_t> by_rank;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const SheetColumn& column = columns[i];
    const bool orders = view != nullptr && column.sorts == view->sort;
    const Line& heading = headings.emplace_back(orders ? with_arrow(column.heading, *view, display)
                                                       : Line(column.heading, Tone::strong));
    std::size_t& width = widths.emplace_back(widest_cell(*this, i));
    if (width > 0) width = std::max({width, heading.width(), column.least});
    // The marks already show the usual order.
    const bool is_promoted = orders && view->sort != Column::gpu;
    by_rank.emplace(is_promoted ? std::min(column.rank, 1) : column.rank, i);
  }
  screen::Slots<std::size_t> slots(columns.size(), display.columns);
  for (const bool is_extra : {false, true}) {
    for (const auto& [rank, i] : by_rank) {
      const std::size_t enough = std::max(columns[i].enough, headings[i].width());
      if (is_extra == (rank >= extra)) slots.ask(i, std::min({widths[i], enough, display.columns}));
    }
    for (const auto& [rank, i] : by_rank) slots.stretch(i, widths[i]);
  }
  slots.loosen(0);

  screen::Panel panel;
  const auto add_line = [&](const std::vector<Line>& cells) {
    Line& line = panel.lines.emplace_back();
    for (std::size_t i = 0; i < columns.size(); ++i)
      slots.put(line, i, cells[i], columns[i].align, display);
  };
  add_line(headings);
  std::ranges::for_each(rows, add_line);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (const auto sorts = columns[i].sorts; sorts && slots.has(i))
      panel.regions.push_back({0, slots.start_of(i), 1, slots[i], *sorts});
  }
  return panel;
}

}  // namespace gwatt::views::cluster

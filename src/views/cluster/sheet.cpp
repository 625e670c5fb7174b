#include "views/cluster/sheet.hpp"

#include <algorithm>
#include <map>

#include "views/cluster/lists.hpp"
#include "views/screen/slots.hpp"

namespace gwatt::views::cluster {

screen::Panel Sheet::laid_out(const Display& display, const screen::View* view) const {
  std::vector<Line> headings;
  std::vector<std::size_t> widths;
  std::multimap<int, std::size_t> by_rank;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const SheetColumn& column = columns[i];
    Line& heading = headings.emplace_back(column.heading, Tone::strong);
    const bool orders = view != nullptr && column.sorts == view->sort;
    if (orders) {
      heading.add(descends(*view) ? display.pick("▼", "v") : display.pick("▲", "^"))
          .set_tone(Tone::accent);
    }
    std::size_t& width = widths.emplace_back();
    for (const std::vector<Line>& cells : rows) width = std::max(width, cells[i].width());
    if (width > 0) width = std::max({width, heading.width(), column.least});
    by_rank.emplace(orders ? std::min(column.rank, 1) : column.rank, i);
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

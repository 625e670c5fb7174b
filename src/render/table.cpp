#include "render/table.hpp"

#include <map>

#include "lib/text/unicode.hpp"

namespace gwatt::app {

std::size_t Table::widest_cell(std::size_t column) const {
  std::size_t width = 0;
  for (const std::vector<Line>& cells : rows) {
    if (cells.size() == columns.size() || column + 1 < cells.size())
      width = std::max(width, cells[column].width());
  }
  return width;
}

ColumnLayout Table::whole(std::size_t gap) const {
  ColumnLayout layout(columns.size(), ColumnLayout::unlimited, gap);
  for (std::size_t i = 0; i < columns.size(); ++i)
    layout.reserve(i, std::max(widest_cell(i), Line(columns[i].heading).width()));
  return layout;
}

ColumnLayout Table::fit(std::size_t width) const {
  std::vector<std::size_t> wanted;
  std::multimap<int, std::size_t> by_rank;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::size_t& own = wanted.emplace_back(widest_cell(i));
    if (own > 0) own = std::max({own, text::width(columns[i].heading), columns[i].min_width});
    by_rank.emplace(columns[i].rank, i);
  }
  ColumnLayout layout(columns.size(), width);
  for (const bool is_extra : {false, true}) {
    for (const auto& [rank, i] : by_rank) {
      const std::size_t usual = std::max(columns[i].usual_width, text::width(columns[i].heading));
      if (is_extra == (rank >= TableColumn::extra))
        layout.reserve(i, std::min({wanted[i], usual, width}));
    }
    for (const auto& [rank, i] : by_rank) layout.grow(i, wanted[i]);
  }
  layout.widen_gaps(0);
  return layout;
}

std::vector<Line> Table::lines(const ColumnLayout& layout, const Display& display,
                               std::optional<std::size_t> marked) const {
  std::vector<Line> lines(1);
  for (std::size_t i = 0; i < columns.size(); ++i)
    layout.put(lines[0], i, {columns[i].heading, i == marked ? Tone::accent : Tone::strong},
               columns[i].align, display);
  for (const std::vector<Line>& cells : rows) {
    Line& line = lines.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i + 1 == cells.size() && cells.size() < columns.size()) {
        line.pad_to(layout.start_of(i)).add(cells[i]);
      } else {
        layout.put(line, i, cells[i], columns[i].align, display);
      }
    }
  }
  return lines;
}

}  // namespace gwatt::app

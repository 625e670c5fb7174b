#include "pipeline/formats/io/split.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {
namespace {

// Consumes a quoted text, in which a quote is written twice.
std::string take_quoted(std::string_view& line) {
  std::string cell;
  while (true) {
    line.remove_prefix(1);
    const std::size_t end = std::min(line.find('"'), line.size());
    cell += line.substr(0, end);
    line.remove_prefix(std::min(end + 1, line.size()));
    if (!line.starts_with('"')) return cell;
    cell += '"';
  }
}

}  // namespace

char likely_separator(std::string_view header) {
  return std::ranges::max({',', ';', '\t', '|'}, {},
                          [&](char separator) { return std::ranges::count(header, separator); });
}

Cells split_cells(std::string_view line, char separator) {
  Cells cells;
  while (cells.size() <= max_cells) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    std::string cell = line.starts_with('"') ? take_quoted(line) : "";
    const std::size_t end = line.find(separator);
    cell += line.substr(0, end);
    cells.emplace_back(
        text::trim(text::contains(cell, "\u00A0") ? text::with_plain_spaces(cell) : cell));
    if (end == std::string_view::npos) break;
    line.remove_prefix(end + 1);
  }
  return cells;
}

Cells split_headings(std::string_view line) {
  Cells cells = split_cells(line, likely_separator(line));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells.size() > max_cells ? Cells() : cells;
}

Cells split_words(std::string_view line) {
  constexpr std::string_view separators = " \t,";
  Cells cells;
  for (std::size_t at = line.find_first_not_of(separators);
       at != std::string_view::npos && cells.size() <= max_cells;) {
    const std::size_t end = line.find_first_of(separators, at);
    cells.emplace_back(line.substr(at, end - at));
    at = line.find_first_not_of(separators, end);
  }
  return cells;
}

bool is_blank(const Cells& cells, std::size_t from) {
  return std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(std::min(from, cells.size())),
                     cells.end(), [](const std::string& cell) { return cell.empty(); });
}

}  // namespace gwatt::app::logs

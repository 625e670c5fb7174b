// Splits a line into cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app::logs {

using Cells = std::vector<std::string>;

/// The documented limit on the cells in one line.
inline constexpr std::size_t max_cells = 4096;

/// Returns the commonest of comma, semicolon, tab and bar.
char likely_separator(std::string_view header);

/// Returns the cells of one line of CSV, trimmed and unquoted. It stops after `max_cells` + 1.
Cells split_cells(std::string_view line, char separator);

/// Returns the cells of a header, without empty ones at its end, or none if it has too many.
Cells split_headings(std::string_view line);

/// Splits a line at white space and at commas.
Cells split_words(std::string_view line);

/// Returns whether all cells from that position on are empty.
bool is_blank(const Cells& cells, std::size_t from = 0);

}  // namespace gwatt::app::logs

#include "pipeline/formats/csv/missing_header.hpp"

#include <map>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/log_clock.hpp"

namespace gwatt::app::logs {
namespace {

bool begins_with_digit(const std::string& cell) {
  return !cell.empty() && cell.front() >= '0' && cell.front() <= '9';
}

std::string kind_of(const std::string& cell) {
  if (cell.starts_with("GPU-")) return "uuid";
  if (std::ranges::count(cell, ':') == 2 && cell.starts_with("0000")) return "address";
  if (LogClock().read_line(cell)) return "time";
  if (cell.size() <= 3 && cell.starts_with('P')) return "state";
  if (cell.starts_with("NVIDIA") || cell.starts_with("Tesla") || cell.starts_with("GeForce"))
    return "name";
  const std::string unit(text::trim(
      std::string_view(cell).substr(std::min(cell.find_first_not_of("0123456789."), cell.size()))));
  if (!begins_with_digit(cell) || !unit.empty()) return begins_with_digit(cell) ? unit : "";
  // nvidia-smi gives two decimals only for watts.
  if (cell.size() > 3 && cell[cell.size() - 3] == '.') return "W";
  return cell.size() == 1 ? "digit" : cell.size() == 2 ? "two digits" : "";
}

}  // namespace

std::string guess_columns(const Cells& row) {
  // Each kind of cell has these columns, in the order in which people usually ask for them.
  std::map<std::string, std::vector<std::string_view>> left;
  for (const auto& [kind, names] : {std::pair{"time", "timestamp"},
                                    {"uuid", "uuid"},
                                    {"address", "pci.bus_id"},
                                    {"state", "pstate"},
                                    {"name", "name"},
                                    {"%", "utilization.gpu utilization.memory"},
                                    {"W", "power.draw power.limit"},
                                    {"MiB", "memory.used memory.total"},
                                    {"MHz", "clocks.sm clocks.mem"}})
    left[kind] = text::words(names);
  const std::vector<std::string> kinds = mapped(row, kind_of);
  // Where the others have units, only an index and a temperature have none.
  if (contains(kinds, "%") || contains(kinds, "MiB")) left["two digits"] = {"temperature.gpu"};
  if (std::ranges::count(kinds, "MiB") > 2)
    left["MiB"] = {"memory.total", "memory.free", "memory.used"};
  const auto first_size = std::ranges::find(kinds, "MiB") - kinds.begin();
  if (std::ranges::count(kinds, "MiB") == 2 &&
      kinds[static_cast<std::size_t>(first_size) + 1] == "MiB" &&
      std::strtod(row[static_cast<std::size_t>(first_size)].c_str(), nullptr) >
          std::strtod(row[static_cast<std::size_t>(first_size) + 1].c_str(), nullptr))
    left["MiB"] = {"memory.total", "memory.used"};
  std::vector<std::string> names;
  for (const std::string& kind : kinds) {
    std::vector<std::string_view>& own = left[kind];
    const bool is_index =
        kind == "digit" && (names.empty() || (names.size() == 1 && kinds[0] == "time"));
    names.emplace_back(is_index ? "index" : own.empty() ? "-" : own.front());
    if (!own.empty()) own.erase(own.begin());
  }
  return text::join(names, ",");
}

void MissingHeader::add(std::string_view line, std::size_t number) {
  Cells cells = split_cells(line, likely_separator(line));
  is_too_wide_ = is_too_wide_ || cells.size() > max_cells;
  if (is_too_wide_ && line_number_ == 0) line_number_ = number;
  if (is_blank(cells) || text::contains(line, "| ")) return;
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, begins_with_digit));
  const bool is_row =
      cells.size() > 1
          ? numbers > 1 || (numbers == 1 && cells.size() == 2 && begins_with_digit(cells[0]))
          : text::parse_number(cells[0]) || kind_of(cells[0]) == "W" || kind_of(cells[0]) == "%" ||
                kind_of(cells[0]) == "MiB";
  if (!is_row && !LogClock().read_line(line)) ++other_lines_;
  if (is_row && rows_++ == 0) {
    has_own_header_ = cells_above_ == cells.size() && cells.size() > 1;
    line_number_ = number;
    first_row_ = cells;
  }
  cells_above_ = numbers == 0 ? cells.size() : 0;
}

std::string MissingHeader::advice() const {
  constexpr std::size_t max_guessed = 40;
  if (is_too_wide_)
    return "this is no log that gwatt knows, or it has more columns than the limit of 4096. Remove "
           "some";
  if (rows_ == 0 || other_lines_ > 2 * rows_) return "";
  const std::string guess =
      first_row_.size() > max_guessed
          ? ""
          : " This is a guess to check, with - for a column to skip: --columns " +
                guess_columns(first_row_);
  if (options_->columns) {
    return "the rows have " + std::to_string(first_row_.size()) + " cells, but --columns names " +
           std::to_string(split_cells(*options_->columns, ',').size()) + ". Name each one." + guess;
  }
  return std::string(has_own_header_ ? "this is no log that gwatt knows by its header"
                                     : "the header line is missing") +
         ". Name the columns with --columns, as --query-gpu or `gwatt fields` does." + guess;
}

}  // namespace gwatt::app::logs

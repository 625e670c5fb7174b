#include "pipeline/formats/rows/row_scanner.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app::logs {
namespace {

// Returns what stays the same in a column: the cell, with one 0 for each integer part and decimal.
std::string shape_of(std::string_view cell) {
  std::string shape;
  bool decimals = false;
  for (const char letter : cell) {
    const bool digit = letter >= '0' && letter <= '9';
    decimals = letter == '.' || (decimals && digit);
    if (!digit || decimals || !shape.ends_with('0')) shape += digit ? '0' : letter;
  }
  return shape;
}

bool is_date(std::string_view line) { return LogClock().read_line(line).has_value(); }

std::string wrong_cell_count(std::size_t in_row, std::size_t in_header) {
  return "the row has " + text::counted(in_row, "cell") + ", but the header has " +
         std::to_string(in_header);
}

}  // namespace

void RowScanner::set_columns(Columns columns, bool names_others) {
  columns_ = std::move(columns);
  std::string headings = std::to_string(columns_.size());
  for (const Column& column : columns_.known()) headings.append(",").append(column.heading);
  header_ = std::hash<std::string>()(headings);
  rows_below_header_ = 0;
  begins_call_ = true;
  last_cells_.clear();
  input_->has_power_column =
      input_->has_power_column || columns_.has(GpuField::power) || columns_.has(GpuField::energy);
  const std::vector<std::string>& others = columns_.passed_over();
  if (!names_others || others.empty()) return;
  const auto names = mapped(
      others, [](const std::string& name) { return text::printable(text::utf8_prefix(name, 80)); });
  input_->note("passed over " + text::counted(others.size(), "column") +
               " that gwatt does not read: " + text::join(names, ", ") +
               std::string(column_advice_));
}

void RowScanner::refuse_empty() const {
  const StrayLines& strays = input_->strays;
  if (strays.size() > 0)
    throw lines_->error_at(strays.first_line(),
                           "no line below the header is a row. The first is here: " +
                               strays.first_words() + ". Check the header");
  throw lines_->error(was_cut_off_ ? "the file is cut off in its first row. Save the whole output"
                                   : "the header has no rows below it. Save the whole output");
}

bool RowScanner::read_ahead() {
  while (!has_ended_) {
    const std::optional<std::string_view> line = lines_->next();
    has_ended_ = !line;
    std::optional<Cells> cells = line ? split(*line) : std::nullopt;
    if (!cells) continue;
    Row& row = ahead_.emplace_back();
    if (!read_row(*line, std::move(*cells), row)) {
      ahead_.pop_back();
      continue;
    }
    row.begins_call = std::exchange(begins_call_, false) || input_->strays.has_date();
    if (!row.time.seconds() && input_->strays.has_date()) row.time = input_->strays.take_date();
    input_->strays.drop_date();
    row.header = header_;
    row.position = lines_->count();
    row.line = lines_->line_number();
    return true;
  }
  return false;
}

bool RowScanner::read_row(std::string_view line, Cells cells, Row& row) {
  const std::size_t expected = columns_.size();
  const bool shares_time = add_shared_time(cells);
  const bool fits = cells.size() >= expected && is_blank(cells, expected);
  if (is_blank(cells) || is_plainly_no_row(line, fits)) {
    input_->strays.add(line);
    return false;
  }
  const CellCheck check = columns_.read(cells, clock_, row);
  const bool looks_like_row = check.good > 0 || (fits && check.bad == 0);
  if (!lines_->line_was_ended() &&
      (looks_like_row || std::isdigit(static_cast<unsigned char>(line.front())) != 0) &&
      is_cut_off(cells)) {
    was_cut_off_ = true;
    if (has_had_rows_) warn("skipped the last row, which is cut off");
    return false;
  }
  if (!fits || check.bad > 0) {
    refuse_or_pass_over(line, cells, check, fits);
    return false;
  }
  if (!lines_->line_was_ended() && may_be_short(cells[expected - 1]))
    warn("the last row has no line ending, so its last cell may be cut off");
  complete(row, cells);
  if (shares_time) omits_times_ = true;
  if (omits_times_ && !shares_time) begins_call_ = true;
  last_cells_ = std::move(cells);
  ++rows_below_header_;
  return has_had_rows_ = true;
}

// With several columns, only a row has the right number of cells.
bool RowScanner::is_plainly_no_row(std::string_view line, bool fits) const {
  const bool is_single = columns_.size() == 1;
  // No reading is as large as a Unix time, except a counter.
  return text::contains(line, "--query-gpu") ||
         ((!fits || is_single || line.starts_with("# ")) && is_shell_noise(line)) ||
         (is_single && line.size() >= 10 && !columns_.has(GpuField::energy) && is_date(line));
}

void RowScanner::refuse_or_pass_over(std::string_view line, const Cells& cells,
                                     const CellCheck& check, bool fits) {
  if (is_date(line)) return input_->strays.add(line);
  const std::string problem =
      fits ? check.problem : wrong_cell_count(cells.size(), columns_.size());
  if (is_damaged_row(cells, check))
    throw lines_->error(problem + (fits ? "" : ". Correct or remove it"));
  input_->strays.add(line, cells.size() > 1 && check.good > 0 ? problem : "");
}

bool RowScanner::may_be_short(const std::string& last_cell) const {
  if (has_shared_times_) return true;
  return (!has_read_a_row() || last_cell.size() < last_cells_[columns_.size() - 1].size()) &&
         shape_of(last_cell).ends_with('0');
}

// `echo "$(date),$(nvidia-smi ...)"` writes the time before the first GPU's row only. A log of that
// kind shows it in its second row.
bool RowScanner::add_shared_time(Cells& cells) const {
  if (cells.size() + 1 != columns_.size() || !has_read_a_row() || !lines_->line_was_ended() ||
      (rows_below_header_ > 1 && !omits_times_) || !columns_.starts_with_time() ||
      is_date(cells.front()))
    return false;
  Cells whole = cells;
  whole.insert(whole.begin(), last_cells_.front());
  LogClock clock;
  Row row;
  if (!is_date(whole.front()) || Columns(columns_).read(whole, clock, row).bad > 0) return false;
  cells = std::move(whole);
  return true;
}

// Editors may save a whole last row without a newline, so the shape of its last cell decides.
bool RowScanner::is_cut_off(const Cells& cells) const {
  const std::size_t last = columns_.size() - 1;
  if (cells.size() <= last) return true;
  if (!has_read_a_row()) return false;
  const std::string shape = shape_of(cells[last]), usual = shape_of(last_cells_[last]);
  const bool lacks_only_decimals =
      usual.find_first_not_of("0.") == std::string::npos && !shape.empty();
  return shape.size() < usual.size() && usual.starts_with(shape) &&
         (!lacks_only_decimals || columns_.last_has_fixed_decimals());
}

// A line that is mostly a row may have been changed by hand, and is refused. A row that a writer
// left unfinished, or that another's text has run into, is passed over like that text.
bool RowScanner::is_damaged_row(const Cells& cells, const CellCheck& check) const {
  if (check.has_prose && check.good <= 1) return false;
  const std::size_t expected = columns_.size();
  const bool starts_with_digit =
      !cells.front().empty() &&
      std::isdigit(static_cast<unsigned char>(cells.front().front())) != 0;
  if (check.bad > check.good) {
    const bool is_bad_number = expected == 1 && cells.size() == 1 &&
                               cells.front().find_first_of(" :") == std::string::npos;
    return starts_with_digit && !has_read_a_row() &&
           (is_bad_number || (expected > 1 && cells.size() == expected));
  }
  if (check.good == 0 || 2 * cells.size() <= expected) return false;
  if (!has_read_a_row()) return true;
  if (check.is_first_bad && cells.front().size() > last_cells_.front().size() + 3) return false;
  if (cells.size() >= expected) return is_blank(cells, expected);
  return check.bad > 0 &&
         !shape_of(last_cells_[cells.size() - 1]).starts_with(shape_of(cells.back()));
}

}  // namespace gwatt::app::logs

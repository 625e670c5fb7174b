#include <set>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/formats/nvidia_smi/csv_columns.hpp"
#include "pipeline/formats/stat/stat_lines.hpp"
#include "pipeline/formats/stat/stat_log.hpp"

namespace gwatt::app {
namespace {

struct StatCsvColumn {
  std::size_t position = 0;
  std::string unit;
  std::optional<StatColumn> field;  ///< Absent for the column `simulated`.
};

struct StatCsvHeader {
  char separator = ',';
  std::size_t size = 0;
  std::vector<StatCsvColumn> columns;
  std::set<char> decimal_marks = {};  ///< Those that the rows below it have shown so far.
  Value last_time = {};
};

std::optional<StatCsvHeader> read_stat_header(std::string_view line) {
  const smi::CsvHeadings headings = smi::read_headings(line);
  StatCsvHeader header{headings.separator, headings.all.size(), {}};
  bool has_reading = false;
  for (std::size_t position = 0; position < header.size; ++position) {
    const auto& [name, unit] = headings.all[position];
    const std::optional<StatColumn> field = StatColumn::named(name);
    if (field || name == "simulated") header.columns.push_back({position, unit, field});
    has_reading =
        has_reading || (field && field->info.kind != FieldKind::text && name != time_info.name);
  }
  return has_reading && 2 * header.columns.size() > header.size ? std::optional(header)
                                                                : std::nullopt;
}

Value read_causes(std::string_view cell) {
  std::uint64_t mask = 0;
  for (const std::string_view name : text::split(cell, '+')) {
    if (name != "none") mask |= throttle_bit(text::trim(name));
  }
  return static_cast<double>(mask);
}

class StatCsvReader final : public StatLogReader {
 public:
  using StatLogReader::StatLogReader;

 private:
  bool parse(std::string_view line) override {
    if (std::optional<StatCsvHeader> header = read_stat_header(line)) {
      header_ = std::move(*header);
      return false;
    }
    const std::vector<std::string> cells = smi::split_cells(line, header_.separator);
    const bool fits = cells.size() >= header_.size && smi::is_blank(cells, header_.size);
    if (smi::is_blank(cells) || (is_noise(line) && (!fits || header_.size == 1))) return false;
    if (!fits) throw BadLine(smi::wrong_cell_count(cells.size(), header_.size));
    read_row(cells);
    if (!lines_->line_was_ended() && !std::exchange(has_warned_of_end_, true))
      warn("the last row has no line ending, so its last cell may be cut off");
    return true;
  }

  std::optional<Snapshot> take_parsed() override {
    return take_stat_line(finish_stat_line(std::move(row_), std::move(gpu_)));
  }

  void read_row(const std::vector<std::string>& cells) {
    row_ = {};
    gpu_ = {};
    const Reason why_empty = scan_row(cells);
    for (const auto& [position, unit, field] : header_.columns) {
      const std::string& cell = cells[position];
      if (!field) {
        // Spreadsheets write TRUE in their own language, and the column is only there if it is.
        row_.simulated = text::lower(cell) != "false";
      } else {
        const bool is_gpus = std::holds_alternative<GpuField>(field->source);
        field->in(row_, gpu_) =
            cell.empty() && is_gpus ? why_empty : read_cell(cell, field->info, unit);
      }
    }
  }

  // Notes the row's decimal marks, and returns the reason for its empty cells. An empty cell has
  // lost its own reason, but a GPU that is not `ok` gives its state as that.
  Reason scan_row(const std::vector<std::string>& cells) {
    Reason why_empty = Reason::unsupported;
    for (const auto& [position, unit, field] : header_.columns) {
      if (!field) continue;
      const char mark = smi::decimal_mark_in(cells[position]);
      // A spreadsheet with decimal commas may keep a time, with its dot, as text.
      const bool may_be_text = field->info.kind == FieldKind::text ||
                               (mark == '.' && field->info.name == time_info.name);
      if (mark != 0 && !may_be_text) header_.decimal_marks.insert(mark);
      for (const Reason reason : {Reason::asleep, Reason::stalled, Reason::lost}) {
        if (field->info.name == info_of(GpuField::state).name && cells[position] == name_of(reason))
          why_empty = reason;
      }
    }
    return why_empty;
  }

  Value read_cell(std::string_view cell, const FieldInfo& field, const std::string& unit) {
    if (const auto reason = smi::absence_in(cell)) return *reason;
    if (field.kind == FieldKind::causes) return read_causes(cell);
    // gwatt puts a quote before what a spreadsheet would run as a formula.
    if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.remove_prefix(1);
    try {
      if (field.name == time_info.name && text::contains(cell, ":"))
        return header_.last_time = smi::read_timestamp(cell, header_.last_time);
      const char mark = header_.decimal_marks.size() == 1 ? *header_.decimal_marks.begin() : '\0';
      return smi::read_cell(cell, field, {unit, header_.separator != ',', true, mark});
    } catch (const smi::BadCell& bad) {
      throw BadLine("'" + std::string(field.name) + "' column: " + bad.what());
    }
  }

  StatCsvHeader header_;
  Snapshot row_;
  Gpu gpu_;
  bool has_warned_of_end_ = false;
};

}  // namespace

bool is_stat_csv_header(std::string_view line) { return read_stat_header(line).has_value(); }

std::unique_ptr<LogReader> read_stat_csv(LineReader& lines, Warn warn) {
  return std::make_unique<StatCsvReader>(lines, std::move(warn));
}

}  // namespace gwatt::app

#include "formats/stat_csv.hpp"

#include <algorithm>

#include "formats/json_line.hpp"
#include "formats/log_reader.hpp"
#include "formats/smi_cell.hpp"
#include "formats/timestamp.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

constexpr FieldInfo simulated_info{"simulated", "", FieldKind::text, ""};

template <class Fields>
const FieldInfo* find_in(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &FieldInfo::name);
  return found != fields.end() ? &*found : nullptr;
}

const FieldInfo* field_named(std::string_view name) {
  static constexpr std::array others{time_info, hostname_info, simulated_info};
  if (const FieldInfo* field = find_in(FieldTable<GpuField>::rows, name)) return field;
  if (const FieldInfo* field = find_in(FieldTable<HostField>::rows, name)) return field;
  return find_in(others, name);
}

Value read_causes(std::string_view cell) {
  std::uint64_t mask = 0;
  for (const std::string_view name : text::split(cell, '+')) {
    if (name != "none") mask |= throttle_bit(text::trim(name));
  }
  return static_cast<double>(mask);
}

}  // namespace

std::optional<StatCsv> StatCsv::from_header(std::string_view line) {
  const smi::Headings headings = smi::read_headings(line);
  StatCsv csv;
  csv.separator_ = headings.separator;
  csv.size_ = headings.all.size();
  bool has_reading = false;
  for (std::size_t position = 0; position < csv.size_; ++position) {
    const auto& [name, unit] = headings.all[position];
    const FieldInfo* const field = field_named(name);
    if (field == nullptr) continue;
    csv.columns_.push_back({position, *field, unit});
    has_reading = has_reading || (field->kind != FieldKind::text && name != time_info.name);
  }
  return has_reading && 2 * csv.columns_.size() > csv.size_ ? std::optional(csv) : std::nullopt;
}

std::string StatCsv::json_of(std::string_view line) {
  if (std::optional<StatCsv> header = from_header(line)) {
    *this = std::move(*header);
    return "";
  }
  const std::vector<std::string> cells = smi::split_cells(line, separator_);
  const bool fits = cells.size() >= size_ && smi::is_blank(cells, size_);
  const bool is_noise =
      is_shell_noise(line) || line.starts_with("gwatt: ") || line.starts_with("```");
  if (smi::is_blank(cells) || (is_noise && (!fits || size_ == 1))) return "";
  if (!fits) throw BadLine(smi::wrong_cell_count(cells.size(), size_));

  note_decimal_marks(cells);
  JsonObject object;
  const Reason absence = why_empty(cells);
  for (const Column& column : columns_) {
    const std::string& cell = cells[column.position];
    const FieldInfo& field = column.field;
    if (field.name == simulated_info.name) {
      // Spreadsheets write TRUE in their own language, and the column is only there if it is.
      object.add_json(field.name, text::lower(cell) == "false" ? "false" : "true");
    } else if (cell.empty() && find_in(FieldTable<GpuField>::rows, field.name) != nullptr) {
      object.add(field.name, absence);
    } else {
      object.add(field.name, read(column, cell), field.kind);
    }
  }
  return object.finish();
}

void StatCsv::note_decimal_marks(const std::vector<std::string>& cells) {
  for (const Column& column : columns_) {
    const char mark = smi::decimal_mark_in(cells[column.position]);
    // A spreadsheet with decimal commas may keep a time, with its dot, as text.
    const bool may_be_text = column.field.kind == FieldKind::text ||
                             (mark == '.' && column.field.name == time_info.name);
    if (mark != 0 && !may_be_text) decimal_marks_.insert(mark);
  }
}

// An empty cell has lost its reason, but a GPU that is not `ok` gives its state as that.
Reason StatCsv::why_empty(const std::vector<std::string>& cells) const {
  for (const Column& column : columns_) {
    if (column.field.name != info_of(GpuField::state).name) continue;
    for (const Reason reason : {Reason::asleep, Reason::stalled, Reason::lost}) {
      if (cells[column.position] == name_of(reason)) return reason;
    }
  }
  return Reason::unsupported;
}

Value StatCsv::read(const Column& column, std::string_view cell) {
  const FieldInfo& field = column.field;
  if (const auto reason = smi::absence_in(cell)) return *reason;
  if (field.kind == FieldKind::causes) return read_causes(cell);
  // gwatt puts a quote before what a spreadsheet would run as a formula.
  if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.remove_prefix(1);
  try {
    if (field.name == time_info.name && text::contains(cell, ":")) {
      return last_time_ = smi::read_timestamp(cell, last_time_);
    }
    const char mark = decimal_marks_.size() == 1 ? *decimal_marks_.begin() : '\0';
    return smi::read_cell(cell, field, {column.unit, separator_ != ',', true, mark});
  } catch (const smi::BadCell& bad) {
    throw BadLine("'" + std::string(field.name) + "' column: " + bad.what());
  }
}

}  // namespace gwatt

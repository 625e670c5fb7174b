#include "pipeline/formats/rows/columns.hpp"

#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/limits.hpp"

namespace gwatt::app::logs {
namespace {

using Role = Column::Role;

std::uint64_t read_mask(std::string_view cell) {
  const bool hexadecimal = cell.starts_with("0x") || cell.starts_with("0X");
  const auto mask =
      text::parse_integer<std::uint64_t>(cell.substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10);
  if (!mask) throw BadCell(cell, "is not a mask such as 0x0000000000000004. Correct it");
  return *mask;
}

void read_throttle_column(const Column& column, std::string_view cell, Value& causes) {
  if (const auto absence = absence_in(cell)) return fill_if_absent(causes, *absence);
  const std::optional<bool> is_active = read_active(cell);
  if (column.role == Role::throttle_bit && !is_active)
    throw BadCell(cell, "is neither Active nor Not Active. Correct it, or write N/A");
  const std::uint64_t bits = column.role == Role::throttle_mask ? read_mask(cell)
                             : is_active == true                ? column.bit
                                                                : 0;
  causes = throttle_value(throttle_mask(causes) | bits);
}

// People's own column for the GPU may have `GPU0`, `cuda:0`, a UUID or a name.
void read_gpu_label(std::string_view cell, Gpu& into) {
  const std::size_t digits = cell.find_last_not_of("0123456789") + 1;
  const std::string prefix = text::lower(cell.substr(0, digits));
  if (digits < cell.size() &&
      contains(std::array{"gpu", "gpu ", "gpu_", "card", "cuda:"}, prefix)) {
    fill_if_absent(into[GpuField::gpu], read_cell(cell.substr(digits), info_of(GpuField::gpu)));
  } else {
    fill_if_absent(into[cell.starts_with("GPU-") ? GpuField::uuid : GpuField::name],
                   std::string(cell));
  }
}

bool is_label(const Column& column, std::string_view cell) {
  return !column.item && column.field == GpuField::gpu && column.has_decimals && !cell.empty() &&
         std::isalpha(static_cast<unsigned char>(cell.front())) != 0 && !absence_in(cell);
}

// A mistyped number has no `=`, and is not several words.
bool is_prose(std::string_view cell) {
  const auto is_long_word = [](std::string_view word) {
    return std::ranges::count_if(word, [](unsigned char one) { return std::isalpha(one) != 0; }) >
           3;
  };
  const auto words = text::words(cell.substr(0, 100));
  return text::contains(cell, "=") ||
         (words.size() > 1 && std::ranges::any_of(words, is_long_word));
}

bool is_text(const Column& column) {
  if (column.item) return column.item->info().kind == FieldKind::text;
  if (column.role == Role::host_field) return info_of(column.host_field).kind == FieldKind::text;
  const FieldKind kind = info_of(column.field).kind;
  return column.role == Role::hostname || column.role == Role::simulated ||
         column.role == Role::date ||
         (column.role == Role::gpu_field && (kind == FieldKind::text || kind == FieldKind::causes));
}

}  // namespace

bool Row::names_its_gpu() const {
  return gpu[GpuField::gpu].present() || gpu[GpuField::uuid] != Reason::unsupported ||
         gpu[GpuField::pci_address] != Reason::unsupported;
}

bool Columns::starts_with_time() const {
  const Column* const first = find_by(known_, std::size_t{0}, &Column::position);
  return first != nullptr && (first->role == Role::time || first->role == Role::unix_time);
}

bool Column::is_reading() const {
  return role == Role::throttle_mask || role == Role::throttle_bit ||
         ((role == Role::host_field || role == Role::host_item ||
           (role == Role::gpu_field && field != GpuField::gpu)) &&
          !is_text(*this));
}

std::optional<Column> find_column(std::span<const ColumnName> names, std::string_view heading) {
  const std::string key = text::lower(heading);
  if (key == "date") return Column{Role::date};
  if (key == "timestamp" || key == "time") return Column{Role::time};
  const ColumnName* const known = find_by(names, key, &ColumnName::name);
  if (known == nullptr) return std::nullopt;
  return Column{Role::gpu_field, known->field, std::string(known->unit),
                static_cast<std::size_t>(known - names.data())};
}

Columns::Columns(const Cells& headings, const Recognise& recognise, bool dots_may_group)
    : size_(headings.size()), dots_may_group_(dots_may_group) {
  std::set<std::string_view> seen;
  for (std::size_t position = 0; position < size_; ++position) {
    const std::string& heading = headings[position];
    std::optional<Column> column = seen.insert(heading).second ? recognise(heading) : std::nullopt;
    if (!column && !heading.empty() && heading != "-") passed_over_.push_back(heading);
    if (!column) continue;
    column->position = position;
    column->heading = text::trim(std::string_view(heading).substr(0, heading.find('[')));
    known_.push_back(std::move(*column));
  }
  std::ranges::sort(known_, {},
                    [](const Column& one) { return std::pair(one.rank, one.position); });
  Column* const date = find_by(known_, Role::date, &Column::role);
  if (date != nullptr) date_position_ = date->position;
  if (date != nullptr && !contains(known_, Role::time, &Column::role)) date->role = Role::time;
  bool has_index = false;
  for (Column& column : known_) {
    if (column.role == Role::gpu_field && column.field == GpuField::gpu &&
        std::exchange(has_index, true))
      column.role = Role::other_index;
  }
}

bool Columns::has(GpuField field) const {
  return std::ranges::any_of(
      known_, [&](const Column& one) { return one.role == Role::gpu_field && one.field == field; });
}

bool Columns::last_has_fixed_decimals() const {
  const Column* const last = find_by(known_, size_ - 1, &Column::position);
  return !dots_may_group_ && (last == nullptr || !last->has_decimals);
}

CellCheck Columns::read(const Cells& cells, LogClock& clock, Row& row) {
  note_decimal_marks(cells);
  CellCheck check;
  for (const Column& column : known_) {
    if (column.position >= cells.size()) continue;
    const std::string& cell = cells[column.position];
    try {
      read_column(column, cells, clock, row);
      if (!is_text(column) && !is_label(column, cell) && !absence_in(cell)) ++check.good;
    } catch (const BadCell& bad) {
      if (check.bad++ == 0)
        check.problem = BadCell(column.heading, std::string("column: ") + bad.what()).what();
      check.has_prose = check.has_prose || is_prose(cell);
      check.is_first_bad = check.is_first_bad || column.position == 0;
    }
  }
  return check;
}

void Columns::note_decimal_marks(const Cells& cells) {
  for (const Column& column : known_) {
    if (!column.has_decimals || cells.size() < size_ || is_text(column)) continue;
    const char mark = decimal_mark_in(cells[column.position]);
    // A spreadsheet with decimal commas may keep a time, with its dot, as text.
    const bool is_time = column.role == Role::time || column.role == Role::unix_time;
    if (mark == ',' || (mark == '.' && !is_time)) decimal_marks_.insert(mark);
  }
}

void Columns::read_column(const Column& column, const Cells& cells, LogClock& clock,
                          Row& row) const {
  const std::string& cell = cells[column.position];
  const char mark =
      column.has_decimals && decimal_marks_.size() == 1 ? *decimal_marks_.begin() : '\0';
  const auto as = [&](const FieldInfo& field) {
    return read_cell(cell, field, {column.unit, dots_may_group_, column.has_decimals, mark});
  };
  switch (column.role) {
    case Role::gpu_field:
      if (is_label(column, cell)) return read_gpu_label(cell, row.gpu);
      return fill_if_absent(row.gpu[column.field], as(info_of(column.field)));
    case Role::host_field:
      return fill_if_absent(row.host[column.host_field], as(info_of(column.host_field)));
    case Role::host_item:
      if (column.item) column.item->set(row.host, as(column.item->info()));
      return;
    case Role::other_index:
      if (is_label(column, cell)) return read_gpu_label(cell, row.gpu);
      return fill_if_absent(row.other_index, text::parse_number(cell).value_or(NAN));
    case Role::gpu_count: return fill_if_absent(row.gpu_count, as(info_of(GpuField::gpu)));
    case Role::hostname: return fill_if_absent(row.hostname, as(hostname_info));
    case Role::throttle_mask:
    case Role::throttle_bit: return read_throttle_column(column, cell, row.gpu[GpuField::throttle]);
    case Role::unix_time:
      if (text::contains(cell, ":") || text::parse_number(cell) > max_unix_time ||
          column.unit != "s")
        break;
      row.time = {range_checked(as(time_info), 0, max_unix_time)};
      return;
    // Spreadsheets write TRUE in their own language, and the column is only there if it is.
    case Role::simulated: row.is_simulated = text::lower(cell) != "false"; return;
    case Role::date: return;
    case Role::time: break;
  }
  if (row.time.seconds()) return;
  const bool has_date = date_position_ && *date_position_ < cells.size() && read_time_of_day(cell);
  std::string whole = has_date ? cells[*date_position_] + " " + cell : cell;
  if (mark == ',' && !text::contains(whole, ":")) std::ranges::replace(whole, ',', '.');
  row.time = clock.read(whole, column.unit);
}

}  // namespace gwatt::app::logs

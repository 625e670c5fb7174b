#include "pipeline/formats/nvidia_smi/csv_columns.hpp"

#include "lib/text/strings.hpp"
#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app::smi {
namespace {

using enum GpuField;

// Where a field has several columns, the preferred one comes first.
constexpr auto field_columns = std::to_array<std::pair<std::string_view, GpuField>>({
    {"index", gpu},
    {"name", name},
    {"gpu_name", name},
    {"uuid", uuid},
    {"gpu_uuid", uuid},
    {"pci.bus_id", pci_address},
    {"gpu_bus_id", pci_address},
    {"driver_version", driver},
    {"kmd_version", driver},
    {"compute_cap", compute_capability},
    {"utilization.gpu", gpu_util},
    {"utilization.memory", mem_util},
    {"utilization.encoder", enc_util},
    {"utilization.decoder", dec_util},
    {"memory.used", mem_used},
    {"memory.free", mem_free},
    {"memory.reserved", mem_reserved},
    {"memory.total", mem_total},
    {"temperature.gpu", temp},
    {"temperature.memory", mem_temp},
    {"fan.speed", fan_speed},
    {"power.draw.instant", power},
    {"power.draw", power},
    {"power.draw.average", power},
    {"enforced.power.limit", power_limit},
    {"power.limit", power_limit},
    {"module.power.draw.instant", module_power},
    {"module.power.draw.average", module_power},
    {"clocks.current.graphics", gpu_clock},
    {"clocks.gr", gpu_clock},
    {"clocks.current.sm", gpu_clock},
    {"clocks.sm", gpu_clock},
    {"clocks.max.graphics", gpu_clock_max},
    {"clocks.max.sm", gpu_clock_max},
    {"clocks.current.memory", mem_clock},
    {"clocks.mem", mem_clock},
    {"clocks.max.memory", mem_clock_max},
    {"clocks.current.video", video_clock},
    {"pstate", perf_state},
    {"clocks_event_reasons_counters.sw_power_cap", power_cap_time},
    {"clocks_event_reasons_counters.sync_boost", sync_boost_time},
    {"clocks_event_reasons_counters.sw_thermal_slowdown", sw_thermal_time},
    {"clocks_event_reasons_counters.hw_thermal_slowdown", hw_thermal_time},
    {"clocks_event_reasons_counters.hw_power_brake_slowdown", power_brake_time},
    {"pcie.link.gen.current", pcie_gen},
    {"pcie.link.gen.gpucurrent", pcie_gen},
    {"pcie.link.gen.max", pcie_gen_max},
    {"pcie.link.width.current", pcie_width},
    {"pcie.link.width.max", pcie_width_max},
    {"ecc.errors.corrected.volatile.total", ecc_corrected},
    {"ecc.errors.uncorrected.volatile.total", ecc_uncorrected},
    {"remapped_rows.correctable", remapped_corrected},
    {"remapped_rows.uncorrectable", remapped_uncorrected},
    {"remapped_rows.failure", remap_failure},
    {"remapped_rows.pending", remap_pending},
    {"retired_pages.pending", remap_pending},
    {"ecc.errors.corrected.aggregate.total", ecc_corrected_lifetime},
    {"ecc.errors.uncorrected.aggregate.total", ecc_uncorrected_lifetime},
    {"ecc.errors.uncorrected.aggregate.sram.thresholdexceeded", sram_threshold_exceeded},
    {"gpu_recovery_action", recovery_action},
    {"fabric.health.summary", fabric_state},
    {"fabric.status", fabric_state},
    {"fabric.state", fabric_state},
    {"temperature.gpu.tlimit", temp_margin},
    {"compute_mode", compute_mode},
    {"persistence_mode", persistence_mode},
    {"mig.mode.current", mig_mode},
});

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

char likely_separator(std::string_view header) {
  return std::ranges::max({',', ';', '\t', '|'}, {},
                          [&](char separator) { return std::ranges::count(header, separator); });
}

std::uint64_t read_mask(std::string_view cell) {
  const bool hexadecimal = cell.starts_with("0x") || cell.starts_with("0X");
  const auto mask =
      text::parse_integer<std::uint64_t>(cell.substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10);
  if (!mask) throw BadCell(cell, "is not a mask such as 0x0000000000000004. Correct it");
  return *mask;
}

}  // namespace

std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells;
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

bool is_blank(const std::vector<std::string>& cells, std::size_t from) {
  return std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(std::min(from, cells.size())),
                     cells.end(), [](const std::string& cell) { return cell.empty(); });
}

std::string wrong_cell_count(std::size_t in_row, std::size_t in_header) {
  return "the row has " + std::to_string(in_row) + " cells, but the header has " +
         std::to_string(in_header) + ". Correct or remove it";
}

CsvHeadings read_headings(std::string_view line) {
  CsvHeadings headings{likely_separator(line), {}};
  std::vector<std::string> cells = split_cells(line, headings.separator);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  if (cells.size() > max_cells) return headings;
  for (const std::string_view cell : cells) {
    CsvHeading& heading = headings.all.emplace_back();
    const std::size_t bracket = cell.find_first_of("[(");
    heading.name = text::lower(text::trim(cell.substr(0, bracket)));
    std::ranges::replace(heading.name, ' ', '_');
    if (bracket == std::string_view::npos) continue;
    const std::string_view unit = cell.substr(bracket + 1);
    heading.unit = unit.substr(0, unit.find_first_of("])"));
    std::erase(heading.unit, ' ');
  }
  return headings;
}

std::optional<CsvColumns> CsvColumns::from_header(std::string_view line) {
  if (text::contains(line, "--query")) return std::nullopt;  // The command itself, at a prompt.
  const auto [separator, headings] = read_headings(line);
  CsvColumns header;
  header.separator_ = separator;
  header.size_ = headings.size();
  for (std::size_t position = 0; position < headings.size(); ++position) {
    if (auto column = recognise(headings[position], position)) {
      header.columns_.push_back(std::move(*column));
    }
    header.lists_processes_ = header.lists_processes_ || headings[position].name == "pid";
  }
  // Any table might have a "name" or an "index". Alone they prove nothing.
  const bool is_conclusive = std::ranges::any_of(header.columns_, [](const Column& column) {
    return column.name != "name" && column.name != "index" && column.role != Role::time &&
           column.role != Role::hostname && column.role != Role::gpu_count;
  });
  // nvidia-smi's own separator, a comma and a space, is rare elsewhere.
  const bool as_smi_writes =
      !header.columns_.empty() && headings.size() > 1 &&
      text::join(split_cells(line, separator), ", ") == line &&
      line.find_first_of("ABCDEFGHIJKLNOPQRSTUVXYZ") == std::string_view::npos;
  const bool all_known = !headings.empty() && header.columns_.size() == headings.size();
  if (!is_conclusive && !all_known && !as_smi_writes && !header.lists_processes_)
    return std::nullopt;
  std::ranges::sort(header.columns_, {}, &Column::rank);
  return header;
}

std::optional<CsvColumns::Column> CsvColumns::recognise(const CsvHeading& heading,
                                                        std::size_t position) {
  Column column{position, heading.name, heading.unit};
  const std::string_view key = column.name;
  const auto* known =
      std::ranges::find(field_columns, key, [](const auto& entry) { return entry.first; });
  if (known != field_columns.end()) {
    column.field = known->second;
    column.rank = static_cast<std::size_t>(known - field_columns.begin());
    if (column.unit.empty() && info_of(column.field).unit == "s") column.unit = "us";
  } else if (key == "timestamp") {
    column.role = Role::time;
  } else if (key == "hostname") {
    column.role = Role::hostname;
  } else if (key == "count") {
    column.role = Role::gpu_count;
  } else if (key.starts_with("clocks_event_reasons.") ||
             key.starts_with("clocks_throttle_reasons.")) {
    const std::string_view reason = key.substr(key.find('.') + 1);
    column.bit = throttle_bit(reason).value_or(0);
    column.role = reason == "active" ? Role::throttle_mask : Role::throttle_bit;
    if (column.bit == 0 && reason != "active") return std::nullopt;
  } else {
    return std::nullopt;
  }
  return column;
}

CsvRow CsvColumns::read(const std::vector<std::string>& cells, const Value& previous_time) const {
  CsvRow row;
  std::optional<std::uint64_t> reasons;
  for (const Column& column : columns_) {
    const std::string& cell = cells.at(column.position);
    try {
      if (column.role == Role::time) row.time = read_timestamp(cell, previous_time);
      read_column(column, cell, row, reasons);
    } catch (const BadCell& bad) {
      throw BadCell(column.name, std::string("column: ") + bad.what());
    }
  }
  if (reasons) row.gpu[throttle] = throttle_value(*reasons);
  complete_logged_gpu(row.gpu);
  return row;
}

void CsvColumns::read_column(const Column& column, std::string_view cell, CsvRow& row,
                             std::optional<std::uint64_t>& reasons) const {
  switch (column.role) {
    case Role::field:
      fill_if_absent(row.gpu[column.field],
                     read_cell(cell, info_of(column.field), {column.unit, separator_ != ','}));
      break;
    case Role::hostname: row.hostname = read_cell(cell, info_of(name)); break;
    case Role::gpu_count: row.gpu_count = read_cell(cell, info_of(gpu)); break;
    case Role::throttle_mask:
    case Role::throttle_bit:
      if (const auto absence = absence_in(cell)) {
        fill_if_absent(row.gpu[throttle], *absence);
      } else if (column.role == Role::throttle_mask) {
        reasons = reasons.value_or(0) | read_mask(cell);
      } else if (const auto active = read_active(cell)) {
        reasons = reasons.value_or(0) | (*active ? column.bit : 0);
      } else {
        throw BadCell(cell, "is neither Active nor Not Active. Correct it, or write N/A");
      }
      break;
    case Role::time: break;
  }
}

}  // namespace gwatt::app::smi

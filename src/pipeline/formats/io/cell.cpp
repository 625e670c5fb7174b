#include "pipeline/formats/io/cell.hpp"

#include "lib/health/kernel_message.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/limits.hpp"

namespace gwatt::app::logs {
namespace {

struct UnitConversion {
  std::string_view written;
  std::string_view of_field;
  double times;
  double over = 1;
};

// Old drivers write MB for MiB.
constexpr auto units = std::to_array<UnitConversion>({
    {"mib", "MiB", 1},
    {"mb", "MiB", 1},
    {"gib", "MiB", 1024},
    {"kib", "MiB", 1, 1024},
    {"w", "W", 1},
    {"mw", "W", 1, 1000},
    {"kw", "W", 1000},
    {"mhz", "MHz", 1},
    {"c", "°C", 1},
    {"°c", "°C", 1},
    {"%", "%", 1},
    {"kb/s", "KB/s", 1},
    {"mb/s", "KB/s", 1024},
    {"us", "s", 1, 1e6},
    {"ms", "s", 1, 1e3},
    {"s", "s", 1},
    {"x", "", 1},
    {"gb", "MiB", 1024},
    {"b", "MiB", 1, 1024 * 1024},
    {"j", "J", 1},
    {"wh", "J", 3600},
    {"kwh", "J", 3.6e6},
    {"mj", "J", 1, 1e3},
    {"uj", "J", 1, 1e6},
    {"b/s", "KB/s", 1, 1024},
    {"b/s", "KiB/s", 1, 1024},
    {"ratio", "%", 100},
    {"rpm", "rpm", 1},
});

// Spreadsheets pad and group with spaces of several widths, and with apostrophes.
std::string without_spacing(std::string_view cell) {
  static constexpr std::array<std::string_view, 6> spacers{" ",      "'",      "\u00A0",
                                                           "\u202F", "\u2009", "\u2019"};
  std::string packed;
  while (!cell.empty()) {
    const auto* spacer =
        std::ranges::find_if(spacers, [&](auto one) { return cell.starts_with(one); });
    if (spacer == spacers.end()) packed += cell.front();
    cell.remove_prefix(spacer == spacers.end() ? 1 : spacer->size());
  }
  return packed;
}

bool is_grouped(std::string_view digits, char mark) {
  const std::vector<std::string_view> groups = text::split(digits, mark);
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](auto group) { return group.size() == 3; });
}

// Rewrites digits with commas and dots as C writes them.
std::string plain_digits(std::string digits, std::string_view cell, bool whole,
                         const NumberStyle& style) {
  const std::size_t last = digits.find_last_of(",.");
  if (last == std::string::npos) return digits;
  const char mark = digits[last];
  const char other = mark == ',' ? '.' : ',';
  if (is_grouped(std::string_view(digits).substr(0, last), other)) {
    std::erase(digits, other);
  } else if (style.decimal_mark != 0) {
    if (mark != style.decimal_mark && is_grouped(digits, mark)) std::erase(digits, mark);
  } else if (is_grouped(digits, mark) && (mark == ',' || style.dots_may_group)) {
    const bool one_mark = digits.find(mark) == last;
    if (one_mark && (!whole || (style.dots_may_group && digits.ends_with("000")))) {
      throw BadCell(cell, "could have decimals or thousands. Save the numbers without grouping");
    }
    std::erase(digits, mark);
  }
  std::ranges::replace(digits, ',', '.');
  return digits;
}

// Most cells are digits with at most a decimal point, and then the field's own unit.
std::optional<double> read_plain_number(std::string_view cell, const FieldInfo& field,
                                        const NumberStyle& style) {
  if (style.dots_may_group || style.decimal_mark == ',') return std::nullopt;
  const auto* const end =
      std::ranges::find_if(cell, [](char one) { return one != '.' && (one < '0' || one > '9'); });
  const std::string_view unit = end != cell.end() ? text::trim({end, cell.end()}) : style.unit;
  const bool is_own_unit =
      unit.empty() || unit == field.unit || (unit == "C" && field.unit == "°C");
  return is_own_unit && end - cell.begin() < 20 ? text::parse_number({cell.begin(), end})
                                                : std::nullopt;
}

double read_number(std::string_view cell, const FieldInfo& field, const NumberStyle& style) {
  if (const auto plain = read_plain_number(cell, field, style)) return *plain;
  const std::string packed = without_spacing(cell);
  std::size_t end = std::min(packed.find_first_not_of("0123456789,.+-"), packed.size());
  if (end + 1 < packed.size() && (packed[end] == 'E' || packed[end] == 'e')) {
    end = std::min(packed.find_first_not_of("0123456789+-", end + 1), packed.size());
  }
  const std::size_t start = packed.starts_with('+') ? 1 : 0;
  const bool whole = field.unit != "W" && !style.has_decimals;
  const auto number =
      text::parse_number(plain_digits(packed.substr(start, end - start), cell, whole, style));
  if (!number) throw BadCell(cell, "is not a number. Correct it, or write N/A");
  if ((*number < 0 && field.unit != "°C") || std::abs(*number) > 1e20) {
    throw BadCell(cell, "is out of range. Correct it, or write N/A");
  }
  const std::string unit = text::lower(end < packed.size() ? packed.substr(end) : style.unit);
  if (unit.empty()) return *number;
  for (const UnitConversion& known : units) {
    if (known.written == unit && known.of_field == field.unit)
      return *number * known.times / known.over;
  }
  throw BadCell(cell, "is not in " +
                          std::string(field.unit.empty() ? "plain numbers" : field.unit) +
                          ". Check it, and the columns' order");
}

// The words are those of the fabric's health summary, of its status, or of its state.
std::string fabric_state_named(std::string words) {
  if (words == "ready" || words == "healthy" || words == "success" || words == "completed")
    return "ready";
  if (words.starts_with("limited")) return "limited";
  std::ranges::replace(words, ' ', '_');
  return contains(std::array{"unhealthy", "not_started", "in_progress"}, words) ? words : "failed";
}

bool is_flag(const FieldInfo& field) {
  return field.name.ends_with("_pending") || field.name.ends_with("_failure") ||
         field.name.ends_with("_exceeded");
}

Value read_causes(std::string_view cell) {
  std::uint64_t mask = 0;
  for (const std::string_view name : text::split(cell, '+')) {
    if (name != "none") mask |= gwatt::throttle_bit(text::trim(name));
  }
  return static_cast<double>(mask);
}

Value read_text(std::string_view cell, const FieldInfo& field) {
  // gwatt puts a quote before what a spreadsheet would run as a formula.
  if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.remove_prefix(1);
  if (field.name == "pci_address") {
    const auto address = text::canonical_pci_address(cell);
    return address ? Value(*address) : Reason::error;
  }
  if (field.name.ends_with("_mode") && field.name != "power_mode") return text::lower(cell);
  if (field.name == "recovery_action") return health::recovery_action_named(cell);
  if (field.name == "fabric_state") return fabric_state_named(text::lower(cell));
  // Driver 610 follows some values with a remark.
  return std::string(text::trim(cell.substr(0, cell.find("[Deprecated"))));
}

}  // namespace

BadCell::BadCell(std::string_view cell, std::string_view problem)
    : std::runtime_error("'" + text::printable(cell.substr(0, 60)) + "' " + std::string(problem)) {}

char decimal_mark_in(std::string_view cell) {
  const std::string_view digits = cell.substr(0, cell.find_first_not_of("0123456789,."));
  const std::size_t last = digits.find_last_of(",.");
  if (last == std::string_view::npos || digits.find(digits[last]) != last) return 0;
  return is_grouped(digits, digits[last]) ? '\0' : digits[last];
}

std::optional<Reason> absence_in(std::string_view cell) {
  if (cell.empty()) return Reason::unsupported;
  if (cell.front() >= '0' && cell.front() <= '9') return std::nullopt;
  if (cell == "N/A") return Reason::unsupported;
  const bool bracketed = cell.starts_with('[') && cell.ends_with(']');
  const std::string words = text::lower(bracketed ? cell.substr(1, cell.size() - 2) : cell);
  static constexpr auto unsupported =
      std::to_array<std::string_view>({"n/a", "#n/a", "na", "nan", "null", "-", "not supported",
                                       "function not found", "not found", "deprecated"});
  if (contains(unsupported, words) || words.starts_with("not available") ||
      words.starts_with("requested functionality")) {
    return Reason::unsupported;
  }
  if (words == "insufficient permissions" || words == "no permission") return Reason::no_permission;
  if (words == "gpu is lost" || words == "gpu requires reset") return Reason::lost;
  if (bracketed || words == "unknown error" || words == "err!") return Reason::error;
  return std::nullopt;
}

Value read_cell(std::string_view cell, const FieldInfo& field, const NumberStyle& style) {
  cell = text::trim(cell);
  if (const auto reason = absence_in(cell)) return *reason;
  if (field.kind == FieldKind::text) return read_text(cell, field);
  if (field.kind == FieldKind::causes) return read_causes(cell);
  if ((cell == "Yes" || cell == "No") && is_flag(field)) return cell == "Yes" ? 1.0 : 0.0;
  const double number = read_number(cell, field, style);
  if (field.kind == FieldKind::id && (number != std::floor(number) || number > 4294967295.0)) {
    throw BadCell(cell, "is not an index or an id. Correct it, or write N/A");
  }
  // A driver's -1, printed as an unsigned 64-bit number, is out of this range.
  return range_checked(number, -max_reading, max_reading);
}

std::optional<std::uint64_t> throttle_bit(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::uint64_t>, 13> bits{{
      {"gpu_idle", 0x1},
      {"applications_clocks_setting", 0x2},
      {"user_defined_clocks", 0x2},
      {"sw_power_cap", 0x4},
      {"hw_slowdown", 0x8},
      {"sync_boost", 0x10},
      {"sw_thermal_slowdown", 0x20},
      {"hw_thermal_slowdown", 0x40},
      {"hw_power_brake_slowdown", 0x80},
      {"display_clocks_setting", 0x100},
      {"board_limit", 0x200},
      {"reliability", 0x400},
      {"unknown", 1ULL << 63U},
  }};
  const auto* const found = find_by(bits, name, [](const auto& entry) { return entry.first; });
  return found != nullptr ? std::optional(found->second) : std::nullopt;
}

Value process_type(std::string_view letters) {
  std::vector<std::string> types;
  if (text::contains(letters, "C")) types.emplace_back("compute");
  if (text::contains(letters, "G")) types.emplace_back("graphics");
  if (text::contains(letters, "M")) types.emplace_back("mps");
  return types.empty() ? Value() : Value(text::join(types, "+"));
}

std::optional<bool> read_active(std::string_view cell) {
  const std::string words = text::lower(text::trim(cell));
  if (words == "active") return true;
  if (words == "not active") return false;
  return std::nullopt;
}

}  // namespace gwatt::app::logs

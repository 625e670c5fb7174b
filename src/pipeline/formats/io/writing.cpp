#include "pipeline/formats/io/writing.hpp"

#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

std::string csv_text(std::string_view raw) {
  std::string cell = text::printable(raw);
  // A spreadsheet would run it as a formula.
  if (text::trim(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted += '"';
}

}  // namespace

std::string csv_cell(const Value& value, FieldKind kind) {
  const auto number = value.number();
  if (!number) return csv_text(value.text_or(""));
  if (kind != FieldKind::causes) return text::format_number(*number);
  return *number == 0 ? "none" : text::join(throttle_names(value), "+");
}

}  // namespace gwatt::app

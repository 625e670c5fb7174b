#include "lib/text/prometheus.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::text {
namespace {

bool is_digit(char32_t character) { return character >= '0' && character <= '9'; }

bool is_letter(char32_t character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

void append_hexadecimal(std::string& out, char32_t number, unsigned digits) {
  while (digits-- > 0) out += "0123456789abcdef"[(number >> (4 * digits)) & 0xFU];
}

void append_escaped(std::string& out, std::string_view text, bool in_quotes) {
  while (!text.empty()) {
    const std::string_view rest = text;
    const char32_t character = take_character(text);
    const std::string_view bytes = rest.substr(0, rest.size() - text.size());
    const bool is_stray = character == replacement_character && bytes.size() == 1;
    if (character == '\n') {
      out += "\\n";
    } else if (character == '\\' || (character == '"' && in_quotes)) {
      (out += '\\') += bytes;
    } else if (!is_stray && (character == '\t' || !is_control(character))) {
      out += bytes;
    } else if (bytes.size() == 1) {
      append_hexadecimal(out += "\\\\x", static_cast<unsigned char>(bytes.front()), 2);
    } else {
      append_hexadecimal(out += "\\\\u", character, 4);
    }
  }
}

}  // namespace

std::string prometheus_name(std::string_view name) {
  std::string legal;
  while (!name.empty()) {
    const char32_t character = take_character(name);
    if (legal.empty() && is_digit(character)) legal += '_';
    if (character >= 0x80) {
      append_hexadecimal(legal += 'u', character, character > 0xFFFF ? 6 : 4);
    } else {
      legal += is_letter(character) || is_digit(character) ? static_cast<char>(character) : '_';
    }
  }
  return legal.empty() ? "unnamed" : legal;
}

void append_label(std::string& labels, std::string_view name, std::string_view value) {
  if (!labels.empty()) labels += ',';
  labels.append(name).append("=\"");
  append_escaped(labels, value, true);
  labels += '"';
}

std::string joined_labels(std::string_view first, std::string_view second) {
  return std::string(first).append(first.empty() || second.empty() ? "" : ",").append(second);
}

void append_family_header(std::string& out, std::string_view name, std::string_view type,
                          std::string_view help) {
  out.append("# HELP ").append(name) += ' ';
  append_escaped(out, trim(help), false);
  out.append("\n# TYPE ").append(name).append(" ").append(type) += '\n';
}

void append_sample(std::string& out, std::string_view name, std::string_view labels,
                   std::string_view value) {
  // Growing the string once for the line takes half the time of growing it for each part.
  const std::size_t start = out.size();
  out.append(name.size() + labels.size() + (labels.empty() ? 0 : 2) + value.size() + 2, ' ');
  char* at = out.data() + start;
  at += name.copy(at, name.size());
  if (!labels.empty()) {
    *at++ = '{';
    at += labels.copy(at, labels.size());
    *at++ = '}';
  }
  ++at;
  at[value.copy(at, value.size())] = '\n';
}

std::string prometheus_number(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  if (std::abs(number) >= 1e-4 && std::abs(number) < 1e16) return format_number(number);
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

}  // namespace gwatt::text

#include "lib/text/strings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

namespace gwatt::text {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

// The buffer has room for the largest double in fixed notation.
using NumberBuffer = std::array<char, 400>;

}  // namespace

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  const auto is_space = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  const auto* start = std::ranges::find_if_not(text, is_space);
  while (start != text.end()) {
    const auto* const end = std::find_if(start, text.end(), is_space);
    found.emplace_back(start, end);
    start = std::find_if_not(end, text.end(), is_space);
  }
  return found;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::string upper(std::string_view text) {
  std::string raised(text);
  for (char& letter : raised) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return raised;
}

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::size_t length = text.starts_with("\u00A0") ? 2 : 1;
    if (text.starts_with("\u202F")) length = 3;
    plain += length == 1 ? text.front() : ' ';
    text.remove_prefix(length);
  }
  return plain;
}

std::optional<std::string_view> line_after(std::string_view text, std::string_view key) {
  while (!text.starts_with(key)) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
  }
  text.remove_prefix(key.size());
  return trim(text.substr(0, text.find('\n')));
}

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const char* const begin = text.data();
  const auto [end, failure] = std::from_chars(begin, begin + text.size(), number);
  if (failure != std::errc() || end != begin + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

std::string format_number(double number) {
  if (number == 0) return "0";
  NumberBuffer digits;
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::string format_fixed(double number, int decimals) {
  NumberBuffer digits;
  return {
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr};
}

std::string shell_quote(std::string_view word) {
  const bool is_plain = word.find_first_of(" \t\n'\"\\$`!&|;<>()*?[]{}#~") == std::string::npos;
  if (is_plain && !word.empty()) return std::string(word);
  std::string quoted = "'";
  for (const char character : word) character == '\'' ? quoted += "'\\''" : quoted += character;
  return quoted += '\'';
}

std::optional<std::string> canonical_pci_address(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  if (parts.size() != 3) return std::nullopt;
  const std::vector<std::string_view> slot = split(parts[2], '.');
  if (slot.size() > 2) return std::nullopt;
  const auto domain = parse_integer<unsigned>(parts[0], 16);
  const auto bus = parse_integer<unsigned char>(parts[1], 16);
  const auto device = parse_integer<unsigned char>(slot[0], 16);
  const auto function = parse_integer<unsigned char>(slot.size() == 2 ? slot[1] : "0", 16);
  if (!domain || !bus || !device || !function) return std::nullopt;
  std::array<char, 24> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x", *domain, *bus, *device,
                *function);
  return address.data();
}

}  // namespace gwatt::text

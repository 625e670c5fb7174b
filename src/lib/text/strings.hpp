// Splits, joins and trims strings, and parses and formats numbers independently of the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::text {

/// Removes ASCII white space from both ends.
std::string_view trim(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Splits the text at runs of ASCII white space.
std::vector<std::string_view> words(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::string lower(std::string_view text);
std::string upper(std::string_view text);

/// Replaces the non-breaking spaces of web pages and spreadsheets with ordinary ones.
std::string with_plain_spaces(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Returns the trimmed rest of the first line that starts with `key`, as in /proc/meminfo.
std::optional<std::string_view> line_after(std::string_view text, std::string_view key);

/// Parses the whole text as an integer.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer number{};
  const char* const begin = text.data();
  const auto [end, failure] = std::from_chars(begin, begin + text.size(), number, base);
  if (failure != std::errc() || end != begin + text.size()) return std::nullopt;
  return number;
}

/// Parses the whole text as a finite number.
std::optional<double> parse_number(std::string_view text);

/// Returns the shortest digits that parse back to the same number. A whole number has no decimal
/// point.
std::string format_number(double number);

std::string format_fixed(double number, int decimals);

/// Quotes a word for a shell, if it needs quoting.
std::string shell_quote(std::string_view word);

/// Converts any spelling of a PCI address to the kernel's form, such as `0000:3b:00.0`.
std::optional<std::string> canonical_pci_address(std::string_view text);

}  // namespace gwatt::text

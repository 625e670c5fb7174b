#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::text {

/// Without ASCII white space at either end.
std::string_view trim(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

/// The runs of characters between ASCII white space.
std::vector<std::string_view> words(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::string lower(std::string_view text);
std::string upper(std::string_view text);

/// With ordinary spaces for the non-breaking ones of web pages and spreadsheets.
std::string with_plain_spaces(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The trimmed rest of the first line that starts with `key`, as in /proc/meminfo.
std::optional<std::string_view> line_after(std::string_view text, std::string_view key);

/// The whole text as an integer.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer number{};
  const char* const begin = text.data();
  const auto [end, failure] = std::from_chars(begin, begin + text.size(), number, base);
  if (failure != std::errc() || end != begin + text.size()) return std::nullopt;
  return number;
}

/// The whole text as a finite number, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// The shortest digits that read back as the same number; a whole number has no decimal point.
std::string format_number(double number);

std::string format_fixed(double number, int decimals);

/// As one would type it to a shell.
std::string shell_word(std::string_view word);

/// Any spelling of a PCI address in the kernel's form, such as `0000:3b:00.0`.
std::optional<std::string> canonical_pci_address(std::string_view text);

}  // namespace gwatt::text

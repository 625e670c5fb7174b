#include "lib/text/unicode.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>
#include <cwchar>

namespace gwatt::text {
namespace {

// The C library knows each character's width only in a UTF-8 locale. The program's locale must not
// change, so only this thread switches to one.
std::size_t character_width(char32_t character) {
  const bool is_box_drawing =
      (character >= 0x2500 && character <= 0x25FC) || (character >> 8U) == 0x28;
  if (character < 0x300 || is_box_drawing) return 1;
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  const int columns = wcwidth(static_cast<wchar_t>(character));
  uselocale(before);
  return columns < 0 ? 1 : static_cast<std::size_t>(columns);
}

std::string escaped(char32_t character) {
  if (character == '\n') return "\\n";
  if (character == '\t') return "\\t";
  std::array<char, 12> escape{};
  std::snprintf(escape.data(), escape.size(), character < 0x100 ? "\\x%02x" : "\\u%04x",
                static_cast<unsigned>(character));
  return escape.data();
}

}  // namespace

char32_t take_character(std::string_view& text) {
  const std::string_view bytes = text;
  const auto first = static_cast<unsigned char>(bytes[0]);
  text.remove_prefix(1);
  if (first < 0x80) return first;

  std::size_t length = 2;
  if (first >= 0xE0) length = first >= 0xF0 ? 4 : 3;
  if (first < 0xC2 || first > 0xF4 || bytes.size() < length) return replacement_character;
  char32_t character = first & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(bytes[i]);
    if ((next & 0xC0U) != 0x80) return replacement_character;
    character = (character << 6U) | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 5> min_for_length{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = character >= 0xD800 && character <= 0xDFFF;
  if (character < min_for_length.at(length) || character > 0x10FFFF || surrogate) {
    return replacement_character;
  }
  text.remove_prefix(length - 1);
  return character;
}

void append_utf8(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  unsigned following = 1;
  if (character >= 0x800) following = character >= 0x10000 ? 3 : 2;
  text += static_cast<char>((0xFF80U >> following) | (character >> (6 * following)));
  while (following-- > 0)
    text += static_cast<char>(0x80U | ((character >> (6 * following)) & 0x3FU));
}

std::string_view utf8_prefix(std::string_view text, std::size_t size) {
  if (text.size() <= size) return text;
  const std::size_t min_size = size - std::min<std::size_t>(size, 3);
  while (size > min_size && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

bool is_control(char32_t character) {
  return character < 0x20 || (character >= 0x7F && character <= 0x9F) || character == 0x61C ||
         character == 0x200E || character == 0x200F ||
         (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (is_control(character)) {
      shown += escaped(character);
    } else {
      append_utf8(shown, character);
    }
  }
  return shown;
}

std::size_t width(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) columns += character_width(take_character(text));
  return columns;
}

std::string_view prefix_of_width(std::string_view text, std::size_t columns) {
  std::string_view rest = text;
  while (!rest.empty()) {
    std::string_view after = rest;
    const std::size_t needed = character_width(take_character(after));
    if (needed > columns) break;
    columns -= needed;
    rest = after;
  }
  return text.substr(0, text.size() - rest.size());
}

}  // namespace gwatt::text

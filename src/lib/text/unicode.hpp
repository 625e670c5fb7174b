#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gwatt::text {

inline constexpr char32_t replacement_character = 0xFFFD;

/// Removes the first character of a text that is not empty, and returns it. A byte that starts no
/// valid UTF-8 sequence counts as one replacement character.
char32_t take_character(std::string_view& text);

void append_utf8(std::string& text, char32_t character);

/// The start of a text that fits in `size` bytes without splitting a character.
std::string_view utf8_prefix(std::string_view text, std::size_t size);

/// Whether a terminal would act on the character, or reorder its neighbours, instead of showing it.
bool is_control(char32_t character);

/// Valid UTF-8 on one line that a terminal only shows: controls are spelled out, as in `\x1b`.
std::string printable(std::string_view text);

/// The terminal columns that a printable text takes.
std::size_t width(std::string_view text);

/// The longest start of a printable text that fits in `columns`.
std::string_view prefix_of_width(std::string_view text, std::size_t columns);

}  // namespace gwatt::text

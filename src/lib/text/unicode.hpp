// Decodes and encodes UTF-8, measures its width, and makes untrusted text safe for a terminal.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gwatt::text {

inline constexpr char32_t replacement_character = 0xFFFD;

/// Removes the first character of `text` and returns it. A byte that starts no valid UTF-8 sequence
/// counts as one replacement character. REQUIRES: `text` is not empty.
char32_t take_character(std::string_view& text);

void append_utf8(std::string& text, char32_t character);

/// Returns the longest prefix that fits in `size` bytes without splitting a character.
std::string_view utf8_prefix(std::string_view text, std::size_t size);

/// Returns whether a terminal would act on the character, or reorder its neighbours, instead of
/// showing it.
bool is_control(char32_t character);

/// Returns one line of valid UTF-8 that is safe for a terminal. Control characters are escaped, as
/// in `\x1b`.
std::string printable(std::string_view text);

/// Returns the number of terminal columns that a printable text takes.
std::size_t width(std::string_view text);

/// Returns the longest prefix of a printable text that fits in `columns`.
std::string_view prefix_of_width(std::string_view text, std::size_t columns);

}  // namespace gwatt::text

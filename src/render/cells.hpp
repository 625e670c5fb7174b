// How single values look in a table.
#pragma once

#include "lib/model/value.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// `-` for what the device does not have, `?` for what it has and did not tell.
Line absent_cell(const Value& value);

/// A number without decimals and its suffix, or a text, or the mark of absence.
Line cell(const Value& value, std::string_view suffix = "", Tone tone = Tone::plain);

/// A number as `words` writes it, or the mark of absence.
Line amount_cell(const Value& value, std::string (*words)(double));

Line joules_cell(const Value& joules);

/// Plain below `warning`, then louder.
Tone tone_for(const Value& value, double warning, double alarm);

/// The first as a percentage of the second.
Value percent_of(const Value& part, const Value& whole);

/// A bar for a percentage; empty if that is absent.
Line bar(const Value& percent, std::size_t width, Tone tone, const Display& display,
         std::string_view mark = "■");

/// What a reader should know of a GPU's `power_scope`; empty if it covers nothing else.
std::string scope_remark(const Value& scope);

/// Such as `2026-05-17 14:30:05`.
std::string local_time(double unix_seconds);

/// A reason as words in a sentence.
std::string in_words(Reason reason);

}  // namespace gwatt::app

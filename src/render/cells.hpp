// Formats single values as the cells of a table.
#pragma once

#include "lib/model/value.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Returns `-` for a value that the device does not have, and `?` for one that could not be read.
Line absent_cell(const Value& value);

/// Shows a number without decimals and with its suffix, or a text, or the mark of an absent value.
Line cell(const Value& value, std::string_view suffix = "", Tone tone = Tone::plain);

/// Shows a number as `words` formats it, or the mark of an absent value.
Line amount_cell(const Value& value, std::string (*words)(double));

Line joules_cell(const Value& joules);

/// Shows a program's gauge, of any size, or a latency in seconds.
Line gauge_cell(const Value& value, bool is_latency);

/// Returns the plain tone below `warning`, the warning tone below `alarm`, and else the alarm tone.
Tone tone_for(const Value& value, double warning, double alarm);

/// Returns `part` as a percentage of `whole`.
Value percent_of(const Value& part, const Value& whole);

/// Draws a bar for a percentage, or nothing if that is absent.
Line bar(const Value& percent, std::size_t width, Tone tone, const Display& display,
         std::string_view mark = "■");

/// Returns the caveat on a GPU's `power_scope`, which is empty if the sensor covers the GPU alone.
std::string scope_remark(const Value& scope);

/// Returns a text such as `2026-05-17 14:30:05`.
std::string local_time(double unix_seconds);

/// Returns a reason's name with spaces, for use in a sentence.
std::string in_words(Reason reason);

}  // namespace gwatt::app

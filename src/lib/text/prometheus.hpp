// Writes the pieces of Prometheus's text format, version 0.0.4.
#pragma once

#include <string>
#include <string_view>

namespace gwatt::text {

/// Returns a legal name for a metric or a label. An illegal ASCII character becomes `_`, and a
/// leading digit gets a `_` before it. Other characters become codes such as `u00e9`, so that names
/// in any script stay distinct.
std::string prometheus_name(std::string_view name);

/// Adds `name="value"` to a list of labels. Control characters and invalid bytes are escaped, as in
/// `\x1b`, so the result is valid UTF-8 and safe for a terminal.
void append_label(std::string& labels, std::string_view name, std::string_view value);

/// Joins two lists of labels, either of which may be empty.
std::string joined_labels(std::string_view first, std::string_view second);

/// Adds the HELP and TYPE lines.
void append_family_header(std::string& out, std::string_view name, std::string_view type,
                          std::string_view help);

void append_sample(std::string& out, std::string_view name, std::string_view labels,
                   std::string_view value);

/// Returns the shortest digits that parse back to the same number in any locale, or NaN, +Inf or
/// -Inf.
std::string prometheus_number(double number);

}  // namespace gwatt::text

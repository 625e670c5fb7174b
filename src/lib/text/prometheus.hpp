// The pieces of Prometheus's text format, version 0.0.4.
#pragma once

#include <string>
#include <string_view>

namespace gwatt::text {

/// A legal name for a metric or a label. `_` stands for any other ASCII character, and before a
/// digit. Further characters are spelled as in `u00e9`, so that names in any script stay apart.
std::string prometheus_name(std::string_view name);

/// Adds `name="value"` to a list of labels. Whatever the value's bytes, the result is valid UTF-8
/// that a terminal only shows: controls and stray bytes are spelled out, as in `\x1b`.
void append_label(std::string& labels, std::string_view name, std::string_view value);

/// Joins two lists of labels, either of which may be empty.
std::string joined_labels(std::string_view first, std::string_view second);

/// Adds the HELP and TYPE lines.
void append_family_header(std::string& out, std::string_view name, std::string_view type,
                          std::string_view help);

void append_sample(std::string& out, std::string_view name, std::string_view labels,
                   std::string_view value);

/// The shortest digits that read back as the same number, whatever the locale; or NaN, +Inf, -Inf.
std::string prometheus_number(double number);

}  // namespace gwatt::text

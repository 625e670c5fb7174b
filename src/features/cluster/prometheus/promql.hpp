// Builds the pieces of PromQL queries. Values are escaped, so untrusted text cannot change a query.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

/// Returns `label="value"`.
std::string label_equals(std::string_view label, std::string_view value);

/// Returns `label=~"a|b"`, which matches exactly these values.
std::string label_in(std::string_view label, const std::vector<std::string>& values);

/// Returns a matcher for the label `since`, and the times before or from `unix_time`, cut to whole
/// seconds.
std::string since_before(double unix_time);
std::string since_from(double unix_time);

/// Returns a user's matchers, such as `cluster="a",rack=~"r[12]"`, in gwatt's own spelling, or
/// nothing if they are anything else. A value may lack its quotes.
std::optional<std::string> parse_matchers(std::string_view typed);

/// Joins two lists of matchers, either of which may be empty.
std::string both(const std::string& matchers, const std::string& more);

/// These return `{...}`, which selects several families at once. `matchers` is separated by commas.
std::string selector(const std::vector<std::string>& families, const std::string& matchers = "");
std::string selector(std::initializer_list<std::string_view> families,
                     const std::string& matchers = "");

std::string duration_literal(double seconds);

/// Returns an expression such as `last_over_time(up[300000ms])`.
std::string over_time(std::string_view function, const std::string& selector, double seconds);

/// Splits the items into batches of at most `max_size`, one for each query.
std::vector<std::vector<std::string>> batches_of(const std::vector<std::string>& items,
                                                 std::size_t max_size);

}  // namespace gwatt::app

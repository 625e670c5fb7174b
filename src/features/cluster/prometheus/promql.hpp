// The pieces of a query. Others' text stays text in them.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

/// `label="value"`.
std::string equals(std::string_view label, std::string_view value);

/// `label=~"a|b"`, for exactly these values.
std::string one_of(std::string_view label, const std::vector<std::string>& values);

/// `{...}`, for several families at once. The matchers have commas between them.
std::string selector(const std::vector<std::string>& families, const std::string& matchers = "");
std::string selector(std::initializer_list<std::string_view> families,
                     const std::string& matchers = "");

std::string duration_literal(double seconds);

/// Such as `last_over_time(up[300000ms])`.
std::string over_time(std::string_view function, const std::string& selector, double seconds);

}  // namespace gwatt::app

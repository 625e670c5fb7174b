#include "features/cluster/prometheus/promql.hpp"

#include <algorithm>
#include <cmath>

#include "features/exporter/series.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// PromQL's strings are Go's, which include JSON's. It accepts U+FFFD only as an escape.
std::string string_literal(std::string_view text) {
  constexpr std::string_view replacement = "\xEF\xBF\xBD";
  std::string literal = json_string(text);
  for (std::size_t at = 0; (at = literal.find(replacement, at)) != std::string::npos;) {
    literal.replace(at, replacement.size(), "\\ufffd");
  }
  return literal;
}

}  // namespace

std::string label_equals(std::string_view label, std::string_view value) {
  return std::string(label) + "=" + string_literal(value);
}

std::string label_in(std::string_view label, const std::vector<std::string>& values) {
  std::string pattern;
  for (const std::string& value : values) {
    if (&value != values.data()) pattern += '|';
    for (const char character : value) {
      if (text::contains(R"(\.+*?()|[]{}^$)", {&character, 1})) pattern += '\\';
      pattern += character;
    }
  }
  return std::string(label) + "=~" + string_literal(pattern);
}

std::string selector(const std::vector<std::string>& families, const std::string& matchers) {
  return "{" + label_in(label::name, families) + (matchers.empty() ? "" : ",") + matchers + "}";
}

std::string selector(std::initializer_list<std::string_view> families,
                     const std::string& matchers) {
  return selector(std::vector<std::string>(families.begin(), families.end()), matchers);
}

std::string duration_literal(double seconds) {
  return text::format_fixed(std::max(std::ceil(seconds * 1000), 1.0), 0) + "ms";
}

std::string over_time(std::string_view function, const std::string& selector, double seconds) {
  return std::string(function) + "_over_time(" + selector + "[" + duration_literal(seconds) + "])";
}

std::vector<std::vector<std::string>> batches_of(const std::vector<std::string>& items,
                                                 std::size_t max_size) {
  std::vector<std::vector<std::string>> batches((items.size() + max_size - 1) / max_size);
  for (std::size_t i = 0; i < items.size(); ++i) batches[i / max_size].push_back(items[i]);
  return batches;
}

}  // namespace gwatt::app

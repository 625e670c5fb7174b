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

// PromQL cannot compare a label as a number. Unix times have ten digits until 2286.
std::string earlier_times_pattern(double unix_time) {
  const std::string digits =
      text::format_fixed(std::floor(std::clamp(unix_time, 1e9, 1e10 - 1)), 0);
  std::string pattern = "[0-9]{1,9}([.].*)?";
  for (std::size_t place = 0; place < digits.size(); ++place) {
    if (digits[place] > '0')
      pattern +=
          "|" + digits.substr(0, place) + "[0-" + static_cast<char>(digits[place] - 1) + "].*";
  }
  return string_literal(pattern);
}

// Removes the value from `typed`.
std::optional<std::string> take_value(std::string_view& typed) {
  typed = text::trim(typed);
  const bool is_quoted = typed.starts_with('"') || typed.starts_with('\'');
  const char end = is_quoted ? typed.front() : ',';
  std::string value;
  std::size_t at = is_quoted ? 1 : 0;
  for (; at < typed.size() && typed[at] != end; ++at) {
    if (is_quoted && typed[at] == '\\' && at + 1 < typed.size() &&
        (typed[at + 1] == end || typed[at + 1] == '\\'))
      ++at;
    value += typed[at];
  }
  if (is_quoted ? at == typed.size() : value.empty()) return std::nullopt;
  typed = text::trim(typed.substr(is_quoted ? at + 1 : at));
  return value;
}

}  // namespace

std::string since_before(double unix_time) {
  return std::string(label::since) + "=~" + earlier_times_pattern(unix_time);
}

std::string since_from(double unix_time) {
  return std::string(label::since) + "!~" + earlier_times_pattern(unix_time);
}

std::optional<std::string> parse_matchers(std::string_view typed) {
  typed = text::trim(typed);
  if (typed.starts_with('{') && typed.ends_with('}')) typed = typed.substr(1, typed.size() - 2);
  std::string matchers;
  do {
    const std::string_view name = text::trim(typed.substr(0, typed.find_first_of("=!")));
    typed.remove_prefix(std::min(typed.find_first_of("=!"), typed.size()));
    const std::string_view relation =
        typed.substr(0, contains(std::array{"=~", "!~", "!="}, typed.substr(0, 2)) ? 2 : 1);
    typed.remove_prefix(relation.size());
    const std::optional<std::string> value = take_value(typed);
    const auto is_of_name = [](unsigned char one) { return std::isalnum(one) != 0 || one == '_'; };
    if (!value || relation == "!" || name.empty() || !std::ranges::all_of(name, is_of_name) ||
        (!typed.empty() && typed.front() != ','))
      return std::nullopt;
    matchers = both(matchers, std::string(name).append(relation) + string_literal(*value));
    typed.remove_prefix(std::min<std::size_t>(1, typed.size()));
  } while (!typed.empty());
  return matchers;
}

std::string both(const std::string& matchers, const std::string& more) {
  return matchers + (matchers.empty() || more.empty() ? "" : ",") + more;
}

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

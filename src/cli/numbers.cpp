#include "cli/numbers.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace gwatt::cli {

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most) {
  const auto count = text::parse_integer<std::size_t>(typed);
  if (count && *count >= least && *count <= most) return *count;
  throw Error(Failure::usage, option + " needs a whole number from " + std::to_string(least) +
                                  " to " + std::to_string(most));
}

double parse_size(const std::string& option, const std::string& typed) {
  const std::string size = text::lower(text::trim(typed));
  const std::size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const auto number = text::parse_number(size.substr(0, digits));
  const std::string unit(digits == size.size() ? "m" : text::trim(size.substr(digits)));
  double mib_a_unit = 1.0 / 1024;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    for (const char* const ending : {"", "b", "i", "ib"}) {
      if (number && unit == prefix + ending) return *number * mib_a_unit;
    }
    mib_a_unit *= 1024;
  }
  throw Error(Failure::usage, option + " '" + typed + "' is no size. Give one such as 20G or 512M");
}

double parse_setting(control::Knob knob, std::string_view typed) {
  const control::KnobInfo& info = control::info_of(knob);
  std::string digits = text::lower(text::trim(typed));
  if (digits.ends_with(text::lower(info.unit))) digits.resize(digits.size() - info.unit.size());
  const auto number = text::parse_number(text::trim(digits));
  if (number && *number > 0) return *number;
  throw Error(Failure::usage, "'" + std::string(typed) + "' is no " + std::string(info.title) +
                                  ". Give a number of " + std::string(info.unit) +
                                  " that `gwatt clocks` lists");
}

}  // namespace gwatt::cli

#include "cli/numbers.hpp"

#include "text/strings.hpp"

namespace gwatt::cli {

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t least,
                        std::size_t most) {
  const auto count = text::parse_integer<std::size_t>(typed);
  if (count && *count >= least && *count <= most) return *count;
  throw Error(Failure::usage, option + " needs a whole number from " + std::to_string(least) +
                                  " to " + std::to_string(most));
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

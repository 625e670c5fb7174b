#include "sources/process_stat.hpp"

#include "text/strings.hpp"

namespace gwatt {

std::optional<ProcessStat> parse_stat(std::string_view line) {
  // The name is between the first "(" and the last ")", and may hold both.
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  std::vector<std::string_view> columns = text::words(line.substr(close + 1));
  columns.resize(22);
  const auto column = [&](std::size_t index) {
    const auto number = text::parse_integer<std::int64_t>(columns[index]);
    return number ? within(static_cast<double>(*number), 0, 1e18) : Reason::error;
  };
  return ProcessStat{std::string(line.substr(open + 1, close - open - 1)),
                     text::parse_integer<unsigned>(columns[1]).value_or(0),
                     sum(column(11), column(12)), column(19), column(21)};
}

}  // namespace gwatt

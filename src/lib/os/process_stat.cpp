#include "lib/os/process_stat.hpp"

#include <sys/stat.h>

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {

std::optional<ProcessStat> parse_stat(std::string_view line) {
  // The name is between the first "(" and the last ")", and may contain both.
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  std::vector<std::string_view> columns = text::words(line.substr(close + 1));
  columns.resize(26);
  const auto column = [&](std::size_t index) {
    const auto number = text::parse_integer<std::int64_t>(columns[index]);
    return number ? range_checked(static_cast<double>(*number), 0, 1e18) : Reason::error;
  };
  constexpr unsigned forked_without_exec = 0x40;
  ProcessStat stat;
  stat.pid = text::parse_integer<unsigned>(text::trim(line.substr(0, open))).value_or(0);
  stat.short_name = line.substr(open + 1, close - open - 1);
  stat.ended = columns[0] == "Z" || columns[0] == "X";
  stat.is_stopped = columns[0] == "T" || columns[0] == "t";
  stat.threads = text::parse_integer<unsigned>(columns[17]).value_or(1);
  stat.parent = text::parse_integer<unsigned>(columns[1]).value_or(0);
  stat.forked = (text::parse_integer<unsigned>(columns[6]).value_or(0) & forked_without_exec) != 0;
  stat.cpu_ticks = sum(column(11), column(12));
  stat.reaped_cpu_ticks = sum(column(13), column(14));
  stat.start_ticks = column(19);
  stat.resident_pages = column(21);
  stat.stack_start = text::parse_integer<std::uint64_t>(columns[25]).value_or(0);
  return stat;
}

std::optional<ProcessStat> read_stat(unsigned pid) {
  return parse_stat(os::read_file(proc_directory(pid) + "/stat", 4096).text_or(""));
}

unsigned owner_of_process(unsigned pid) {
  struct stat status{};
  return stat(proc_directory(pid).c_str(), &status) == 0 ? status.st_uid : static_cast<uid_t>(-1);
}

}  // namespace gwatt
